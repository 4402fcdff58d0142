"""Describe an OpenTelemetry span by its attributes and events, whatever container it came in."""

import base64
from functools import lru_cache
from typing import Any

from judgeflow.logs.formats.conventions import sorted_out
from judgeflow.logs.formats.events import Event, conversation_in
from judgeflow.logs.payloads import as_text, first, listed, mapping, to_json
from judgeflow.logs.span import Kind, Record, Span, as_metadata

_KIND_KEYS = (
    *("openinference.span.kind", "gen_ai.operation.name", "llm.request.type", "traceloop.span.kind"),
    *("langfuse.observation.type", "langsmith.span.kind", "mlflow.spanType", "ai.operationId"),
)
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["llm", "chat", "completion", "text_completion", "generate_content", "generation"], "llm"),
    **dict.fromkeys(["chat_model", "responses", "dogenerate", "dostream"], "llm"),
    **dict.fromkeys(["tool", "execute_tool", "toolcall"], "tool"),
    **dict.fromkeys(["retriever", "retrieval", "retrieve", "vector_db_retrieve"], "retriever"),
    **dict.fromkeys(["agent", "invoke_agent"], "agent"),
}
_OF_THE_MACHINE = ("telemetry.", "process.", "os.")
_SIGNS_OF_A_CALL = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "gcp.vertex.agent.llm_request")


def hex_id(written: Any) -> str:
    """One spelling of an id, so that a trace is joined whichever exporter wrote its spans."""
    text = written if type(written) is str else as_text(written)
    if len(text) in (16, 32) and text.isalnum():
        return text.lower() if text.strip("0") else ""
    if text.endswith("=") and len(text) in (12, 24):
        text = base64.b64decode(text, altchars=b"-_").hex()
    elif not text.startswith("0x"):
        return text
    return hex_id(text.removeprefix("0x"))


def kind_named(name: Any) -> Kind | None:
    return _kind_named(name) if type(name) is str else None


@lru_cache(maxsize=1000)
def _kind_named(name: str) -> Kind | None:
    return _KINDS.get(name.strip('" ').rpartition(".")[2].lower())


def describe(span: Span, attributes: Record, events: list[Event], resource: Record) -> Span:
    """Fill in a span's kind, content, session and metadata."""
    fields, rest = sorted_out(attributes)
    if events or "events" in attributes:
        said, answered = conversation_in([*events, *_events_attribute(attributes)])
        if said and "gen_ai.tool.name" in attributes and isinstance(said[-1], dict):
            # On a tool's span, the message holds the arguments.
            said = said[-1].get("content", said)
        fields = {"input": said, "output": answered, **fields}
    if calls := listed(attributes.get("ai.response.toolCalls")):
        fields["output"] = {"role": "assistant", "content": fields.get("output"), "tool_calls": calls}
    if "system" in fields and fields.get("input"):
        fields["input"] = {"system": fields["system"], "messages": fields["input"]}
    span.input, span.output = as_text(fields.get("input")), as_text(fields.get("output"))
    span.kind = _kind(span, attributes, fields)
    if span.kind == "tool":
        span.name, span.call_id = as_text(fields.get("tool")) or span.name, as_text(fields.get("call_id"))
    elif span.kind in ("llm", "agent"):
        span.model = as_text(fields.get("model"))
        span.tools = as_text(fields.get("tools")) or _tools_among_settings(attributes)
    own = mapping(attributes["metadata"]) if "metadata" in attributes else {}
    span.session_id = as_text(fields.get("session") or resource.get("session.id") or own.get("session_id"))
    metadata = {**resource, **rest, **as_metadata(own)} if own else resource | rest
    span.metadata = to_json(metadata) if metadata else ""
    return span


def kept_of(resource: Record) -> Record:
    """A resource's attributes as `describe` takes them."""
    return as_metadata({key: value for key, value in resource.items() if not key.startswith(_OF_THE_MACHINE)})


def _kind(span: Span, attributes: Record, fields: Record) -> Kind:
    named = list(filter(None, map(attributes.get, _KIND_KEYS)))
    for name in named:
        if kind := kind_named(name):
            # Google's ADK adds a span that sums up parallel tool calls.
            return "other" if kind == "tool" and as_text(fields.get("tool")).startswith("(merged") else kind
    if not named and "model" in fields and "embed" not in span.name.lower():
        if span.input or span.output or any(key in attributes for key in _SIGNS_OF_A_CALL):
            return "llm"
    elif not named and "gen_ai.tool.name" in attributes:
        return "tool"
    return "chain" if (span.input or span.output) and "EMBEDDING" not in named else "other"


def _tools_among_settings(attributes: Record) -> str:
    settings = attributes.get("llm.invocation_parameters") or attributes.get("model_request_parameters")
    if not settings or (isinstance(settings, str) and 'tools"' not in settings):
        return ""
    tools = first(mapping(settings), "tools", "function_tools")
    return to_json(tools) if tools else ""


def _events_attribute(attributes: Record) -> list[Event]:
    """Early Pydantic AI kept its events as JSON in one attribute."""
    events = map(mapping, listed(attributes.get("events")))
    return [(as_text(event.get("event.name")), event) for event in events]
