"""Turn a case and its answer into the fields that a metric reads."""

from typing import Any, cast

from judgeflow.agent.attempt import Answer
from judgeflow.agent.cases import Case
from judgeflow.logs.messages import Message, transcript
from judgeflow.logs.payloads import to_json
from judgeflow.metrics.metric import Metric
from judgeflow.rows import Fields
from judgeflow.validate.fields import parse_fields


class NotApplicable(Exception):
    """The answer lacks what the metric is about."""


def fields_for(metric: Metric, case: Case, answer: Answer) -> Fields:
    if metric.shape == "tools" and not metric.inputs:
        return parse_fields(metric, _tool_fields(metric, case, answer))
    context = answer.documents + answer.tool_results
    if "documents" in metric.fields and not context:
        raise NotApplicable("The agent returned no documents or tool results.")
    if metric.reference and not case.answer:
        raise NotApplicable("The case has no expected answer.")
    fields = {"input": case.prompt, "reference": case.answer, "documents": context, "messages": answer.messages}
    if "tools" not in metric.fields:
        return parse_fields(metric, {**fields, "output": answer.output or calls_json(answer)})
    # A composite metric's inputs share one output, so it holds both the text and the calls.
    both = {"content": answer.output, "tool_calls": [call.model_dump() for call in answer.tool_calls]}
    return parse_fields(metric, {**fields, "tools": answer.tools, "output": both})


def calls_json(answer: Answer) -> str:
    return to_json([call.model_dump() for call in answer.tool_calls])


def _tool_fields(metric: Metric, case: Case, answer: Answer) -> dict[str, Any]:
    """The output is the calls, the input the conversation before the last of them, the reference the expected tools."""
    if metric.reference and not case.tools:
        raise NotApplicable("The case names no expected tools.")
    if not metric.reference and not answer.tool_calls:
        raise NotApplicable("The agent called no tool.")
    unreadable = any(not isinstance(call.arguments, dict) for call in answer.tool_calls)
    if metric.scorer and not (metric.reference or answer.tools or unreadable):
        raise NotApplicable(
            "There are no definitions to check the calls against: return `tools`, or use --agent-tools."
        )
    # Without definitions, a tool is known by its name and takes anything.
    unknown = {"type": "object", "additionalProperties": True}
    names = dict.fromkeys(call.name.strip() or "unnamed" for call in answer.tool_calls)
    last = max((place for place, message in enumerate(answer.messages) if message.get("tool_calls")), default=0)
    return {
        "tools": to_json(answer.tools or [{"name": name, "parameters": unknown} for name in names]),
        "input": transcript(cast(list[Message], answer.messages[:last])).strip() or case.prompt,
        "output": calls_json(answer),
        "reference": ", ".join(case.tools),
    }
