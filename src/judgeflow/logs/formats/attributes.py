"""What an OpenTelemetry span's attributes mean, in the GenAI, OpenInference and OpenLLMetry conventions."""

import base64
from functools import lru_cache
from typing import Any

from judgeflow.logs.formats.events import Event, conversation_in
from judgeflow.logs.payloads import as_text, first, listed, mapping, to_json
from judgeflow.logs.span import Kind, Record, Span, metadata_json

# Each field's attributes, the best first.
_FIELDS = {
    "input": (
        *("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "gen_ai.tool.call.arguments"),
        *("gen_ai.retrieval.query.text", "tool_arguments", "gcp.vertex.agent.tool_call_args", "input.value"),
        *("gcp.vertex.agent.llm_request", "traceloop.entity.input", "ai.prompt.messages", "ai.prompt"),
        *("ai.toolCall.args", "langfuse.observation.input", "mlflow.spanInputs", "llm.prompts"),
        *("pydantic_ai.all_messages", "langfuse.trace.input"),
    ),
    "output": (
        *("retrieval.documents", "gen_ai.retrieval.documents", "gen_ai.output.messages", "llm.output_messages"),
        *("gen_ai.completion", "gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response"),
        *("output.value", "gcp.vertex.agent.llm_response", "traceloop.entity.output", "ai.response.text"),
        *("ai.response.object", "ai.toolCall.result", "langfuse.observation.output", "mlflow.spanOutputs"),
        *("final_result", "langfuse.trace.output"),
    ),
    "tools": ("gen_ai.tool.definitions", "llm.tools", "llm.request.functions", "ai.prompt.tools"),
    "system": ("gen_ai.system_instructions",),
    "session": (
        *("session.id", "gen_ai.conversation.id", "langfuse.session.id", "gcp.vertex.agent.session_id"),
        *("traceloop.association.properties.session_id", "traceloop.association.properties.thread_id"),
        *("ai.telemetry.metadata.sessionId", "langsmith.metadata.session_id", "session_id"),
    ),
    "model": ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "ai.model.id"),
    "tool": ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"),
    "call_id": ("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id"),
}
_RANKS = {key: (field, rank) for field, keys in _FIELDS.items() for rank, key in enumerate(keys)}
# Lists that are written as one attribute for each leaf, such as llm.input_messages.0.message.role.
NUMBERED = (
    *("llm.input_messages", "llm.output_messages", "llm.tools", "retrieval.documents"),
    *("gen_ai.prompt", "gen_ai.completion", "llm.request.functions"),
)
_NOT_METADATA = (
    *("gen_ai.usage.", "llm.usage.", "llm.token_count.", "ai.usage.", "embedding.", "reranker.", "logfire."),
    *("llm.prompt_template.", "llm.invocation_parameters", "input.", "output.", "telemetry.", "events", "metadata"),
)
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
_SIGNS_OF_A_CALL = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "gcp.vertex.agent.llm_request")
_EMPTY_WHEN_UNUSED = ("gcp.vertex.agent.llm_request", "gcp.vertex.agent.llm_response")


def hex_id(written: Any) -> str:
    """One spelling of an id, so that a trace is joined whichever exporter wrote its spans."""
    text = as_text(written)
    if text.endswith("=") and len(text) in (12, 24):
        text = base64.b64decode(text, altchars=b"-_").hex()
    text = text.removeprefix("0x")
    return (text.lower() if len(text) in (16, 32) else text) if text.strip("0") or len(text) < 16 else ""


def kind_named(name: Any) -> Kind | None:
    return _KINDS.get(as_text(name).strip('"').rpartition(".")[2].lower())


def describe(span: Span, attributes: Record, events: list[Event], resource: Record) -> Span:
    """Fill in a span's kind, content, session and metadata."""
    fields, rest = _sorted_out(attributes)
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
    elif span.kind == "llm":
        span.model = as_text(fields.get("model"))
        span.tools = as_text(fields.get("tools")) or _tools_among_settings(attributes)
    own = mapping(attributes["metadata"]) if "metadata" in attributes else {}
    span.session_id = as_text(fields.get("session") or resource.get("session.id") or own.get("session_id"))
    span.metadata = metadata_json(resource, rest, own)
    return span


def kept_of(resource: Record) -> Record:
    return {key: value for key, value in resource.items() if not key.startswith(("telemetry.", "process.", "os."))}


def _kind(span: Span, attributes: Record, fields: Record) -> Kind:
    named = [attributes[key] for key in _KIND_KEYS if key in attributes]
    for name in named:
        if kind := kind_named(name):
            # Google's ADK adds a span that sums up parallel tool calls.
            return "other" if as_text(fields.get("tool")).startswith("(merged") else kind
    if not named and "model" in fields and "embed" not in span.name.lower():
        if span.input or span.output or any(key in attributes for key in _SIGNS_OF_A_CALL):
            return "llm"
    elif not named and "gen_ai.tool.name" in attributes:
        return "tool"
    return "chain" if (span.input or span.output) and "EMBEDDING" not in named else "other"


@lru_cache(maxsize=20_000)
def _meaning(key: str) -> tuple[str, Any]:
    """A field and its rank; or `numbered` and a path; or `metadata`; or nothing."""
    if key in _RANKS:
        return _RANKS[key]
    for prefix in NUMBERED:
        if key.startswith(f"{prefix}."):
            path = [int(step) if step.isdecimal() else step for step in key[len(prefix) + 1 :].split(".")]
            return ("numbered", (prefix, *path)) if isinstance(path[0], int) else ("", None)
    return ("", None) if key.startswith(_NOT_METADATA) else ("metadata", None)


def _sorted_out(attributes: Record) -> tuple[Record, Record]:
    """The best value of each field, and the attributes that are metadata."""
    ranked: list[tuple[int, str, Any]] = []
    rest: Record = {}
    trees: dict[Any, Any] = {}
    for key, value in attributes.items():
        field, detail = _meaning(key)
        if field == "metadata":
            rest[key] = value
        elif field == "numbered":
            _plant(trees, detail, value)
        elif field and value is not None and value != "" and not (key in _EMPTY_WHEN_UNUSED and value in ("{}", {})):
            ranked.append((detail, field, value))
    for prefix, tree in trees.items():
        field, rank = _RANKS[prefix]
        ranked.append((rank, field, _tidied(prefix, _with_lists(tree))))
    ranked.sort(key=lambda found: -found[0])
    return {field: value for _, field, value in ranked}, rest


def _plant(tree: dict[Any, Any], path: tuple[Any, ...], value: Any) -> None:
    for step in path[:-1]:
        branch = tree.get(step)
        if type(branch) is not dict:
            branch = tree[step] = {}
        tree = branch
    tree[path[-1]] = value


def _with_lists(tree: dict[Any, Any]) -> Any:
    for key, branch in tree.items():
        if type(branch) is dict and branch:
            tree[key] = _with_lists(branch)
    return [tree[key] for key in sorted(tree)] if type(next(iter(tree))) is int else tree


def _tidied(prefix: str, items: list[Any]) -> list[Any]:
    items = [item for item in items if isinstance(item, dict)]
    if prefix == "llm.tools":
        return [mapping(item.get("tool")).get("json_schema") for item in items]
    if prefix == "retrieval.documents":
        return [item.get("document") for item in items]
    if prefix == "llm.request.functions":
        return items
    role = "assistant" if prefix in ("llm.output_messages", "gen_ai.completion") else "user"
    messages = [mapping(item.get("message")) or item for item in items]
    # OpenLLMetry names a bare prompt `user`.
    return [{"role": role, **({"content": each["user"]} if "user" in each else each)} for each in messages]


def _tools_among_settings(attributes: Record) -> str:
    settings = first(attributes, "llm.invocation_parameters", "model_request_parameters")
    if not settings or (isinstance(settings, str) and 'tools"' not in settings):
        return ""
    tools = first(mapping(settings), "tools", "function_tools")
    return to_json(tools) if tools else ""


def _events_attribute(attributes: Record) -> list[Event]:
    """Early Pydantic AI kept its events as JSON in one attribute."""
    events = map(mapping, listed(attributes.get("events")))
    return [(as_text(event.get("event.name")), event) for event in events]
