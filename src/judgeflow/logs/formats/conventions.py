"""Which attribute holds what, in the GenAI, OpenInference and OpenLLMetry conventions and their neighbours."""

from functools import lru_cache
from typing import Any, NamedTuple

from judgeflow.logs.payloads import mapping
from judgeflow.logs.span import Record, is_secret, is_short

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
_EMPTY_WHEN_UNUSED = ("gcp.vertex.agent.llm_request", "gcp.vertex.agent.llm_response")


class _Plan(NamedTuple):
    """What to do with one set of attribute names. An application's spans have few such sets."""

    fields: list[tuple[str, str, Any]]
    """A field, the attribute that holds it and, if that is numbered, the layout of its leaves. The best come last."""
    metadata: list[str]


def sorted_out(attributes: Record) -> tuple[Record, Record]:
    """The best value of each field, and the attributes that are metadata."""
    names = tuple(attributes)
    plan = _plan(names) if len(names) < 300 else _plan.__wrapped__(names)
    fields: Record = {}
    for field, name, layout in plan.fields:
        value = _tidied(name, _filled(layout, attributes)) if layout else attributes[name]
        if value is not None and value != "" and not (name in _EMPTY_WHEN_UNUSED and value in ("{}", {})):
            fields[field] = value
    return fields, {name: value for name in plan.metadata if is_short(value := attributes[name])}


@lru_cache(maxsize=2000)
def _plan(names: tuple[str, ...]) -> _Plan:
    found: list[tuple[str, Any]] = []
    trees: dict[Any, Any] = {}
    metadata = []
    for name in names:
        if name in _RANKS:
            found.append((name, None))
        elif path := _path(name):
            if isinstance(path[1], int):
                _plant(trees, path, name)
        elif not (name.startswith(_NOT_METADATA) or is_secret(name)):
            metadata.append(name)
    found += [(prefix, _with_lists(tree)) for prefix, tree in trees.items()]
    found.sort(key=lambda each: -_RANKS[each[0]][1])
    return _Plan([(_RANKS[name][0], name, layout) for name, layout in found], metadata)


@lru_cache(maxsize=20_000)
def _path(name: str) -> tuple[Any, ...]:
    for prefix in NUMBERED:
        if name.startswith(f"{prefix}."):
            return prefix, *(int(step) if step.isdecimal() else step for step in name[len(prefix) + 1 :].split("."))
    return ()


def _filled(layout: Any, attributes: Record) -> Any:
    if type(layout) is list:
        return [attributes[item] if type(item) is str else _filled(item, attributes) for item in layout]
    return {key: attributes[item] if type(item) is str else _filled(item, attributes) for key, item in layout.items()}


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
    return [tree[key] for key in sorted(tree)] if all(type(key) is int for key in tree) else tree


def _tidied(prefix: str, items: list[Any]) -> list[Any]:
    items = [item for item in items if isinstance(item, dict)]
    if prefix == "llm.tools":
        return [mapping(item.get("tool")).get("json_schema") for item in items]
    if prefix == "retrieval.documents":
        return [item.get("document") for item in items]
    if prefix == "llm.request.functions":
        return items
    role = "assistant" if prefix in ("llm.output_messages", "gen_ai.completion") else "user"
    messages = [item["message"] if type(item.get("message")) is dict else item for item in items]
    for message in messages:
        if "role" not in message:
            # OpenLLMetry names a bare prompt `user`.
            message.update(role=role, content=message.pop("user", message.get("content")))
    return messages
