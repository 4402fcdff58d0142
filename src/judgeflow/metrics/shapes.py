"""Levels and shapes: which unit a metric judges, and which of its fields the judge sees."""

from typing import Literal

Level = Literal["llm_span", "tool_span", "retriever_span", "trace", "session"]
Shape = Literal["input", "output", "pair", "rag", "tools", "full_trace", "full_session"]

_SPANS_AND_TRACE: tuple[Level, ...] = ("llm_span", "tool_span", "retriever_span", "trace")

LEVELS: dict[Shape, tuple[Level, ...]] = {
    "input": _SPANS_AND_TRACE,
    "output": _SPANS_AND_TRACE,
    "pair": _SPANS_AND_TRACE,
    "rag": ("llm_span", "retriever_span", "trace"),
    "tools": ("llm_span",),
    "full_trace": ("trace",),
    "full_session": ("session",),
}

FIELDS: dict[Shape, tuple[str, ...]] = {
    "input": ("input",),
    "output": ("output",),
    "pair": ("input", "output"),
    "rag": ("documents", "input", "output"),
    "tools": ("tools", "input", "output"),
    "full_trace": ("messages",),
    "full_session": ("messages",),
}
