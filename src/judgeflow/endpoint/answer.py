"""A chat completion, reduced to what judging needs."""

from dataclasses import dataclass, field
from typing import Any

from judgeflow.endpoint.dialect import Messages
from judgeflow.endpoint.prices import cost_of
from judgeflow.judge.protocol import Status, Usage
from judgeflow.settings import Price

SMALLEST_CONTEXT = 2000
MOST_TOKENS = 10**9
_AT_TOKEN_LIMIT = ("length", "model_length", "max_tokens")


@dataclass(slots=True)
class Answer:
    """The model's text, or why there is none to use."""

    status: Status
    text: str = ""
    reason: str | None = None
    served_model: str | None = None
    fingerprint: str | None = None
    mode: str | None = None
    latency_ms: float | None = None
    usage: Usage = field(default_factory=Usage)


def read_completion(body: Any, price: Price | None) -> Answer:
    """Raises `ValueError` for a body that is no chat completion."""
    try:
        choice = body["choices"][0]
        message, finish = choice.get("message") or {}, str(choice.get("finish_reason")).lower()
        text = message.get("content") or ""
        if not isinstance(text, str):
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        answer = Answer(Status.OK, text, usage=_usage(body.get("usage"), price))
        answer.served_model = str(body.get("model") or "") or None
        answer.fingerprint = str(body.get("system_fingerprint") or "") or None
        if refusal := message.get("refusal") or finish == "refusal":
            answer.status, answer.reason = Status.REFUSED, "The model refused."
            answer.text = refusal if isinstance(refusal, str) else text
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("not a chat completion") from error
    if finish == "error":
        raise ValueError("the provider failed partway")
    if finish in _AT_TOKEN_LIMIT:
        answer.status, answer.reason = Status.CUT_OFF, "The reply was cut off at the token limit; raise --max-tokens."
    elif finish.startswith("content_filter"):
        answer.status, answer.reason = Status.FILTERED, "The provider's content filter blocked the reply."
    return answer


def refuse_if_prompt_was_cut(answer: Answer, messages: Messages) -> None:
    """Some servers, Ollama among them, drop what does not fit and answer anyway. A word takes at least a token."""
    read = answer.usage.input_tokens
    if read >= SMALLEST_CONTEXT and (words := sum(len(message["content"].split()) for message in messages)) > read:
        answer.status = Status.TOO_LONG
        answer.reason = f"The server read {read:,} tokens of a prompt of {words:,} words. Raise its context length."


def _usage(reported: Any, price: Price | None) -> Usage:
    """Counts that are missing or make no sense leave the cost unknown, and the verdict as it is."""
    try:
        prompt = int(reported["prompt_tokens"])
        cached = int((reported.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
        # Some gateways count the cached tokens apart from the prompt's.
        prompt += cached if cached > prompt else 0
        # Gemini counts thinking, which is billed as output, in the total alone.
        output = max(int(reported.get("completion_tokens") or 0), int(reported.get("total_tokens") or 0) - prompt)
    except (LookupError, TypeError, AttributeError, ValueError):
        prompt = cached = output = 0
    if not (0 < prompt < MOST_TOKENS and 0 <= output < MOST_TOKENS and cached >= 0):
        return Usage(requests=1, cost=0.0 if price and not (price.input or price.output) else None)
    usage = Usage(1, prompt, cached, output)
    usage.cost = cost_of(usage, price)
    return usage
