"""What came of asking an agent once, and what every agent is."""

from typing import Any, Literal, Protocol

from pydantic import BaseModel

FailureKind = Literal["error", "timeout", "bad_answer", "interrupted"]


class ToolCall(BaseModel):
    """`arguments` stays as the agent wrote it where it is not valid JSON."""

    name: str
    arguments: Any = None


class Answer(BaseModel):
    """An agent's reply in one form, however it was returned."""

    output: str
    """Empty only where the agent ended on a tool call."""
    documents: list[str] = []
    tools: list[Any] = []
    tool_calls: list[ToolCall] = []
    tool_results: list[str] = []
    messages: list[dict[str, Any]] = []
    """The whole conversation, from the prompt on."""


class Failure(BaseModel):
    kind: FailureKind
    message: str


class Attempt(BaseModel):
    """Either an answer or a failure. `position` counts through every case, and then again for each repeat."""

    position: int
    answer: Answer | None = None
    failure: Failure | None = None
    seconds: float | None = None
    calls: int = 1


class CallFailed(Exception):
    """A call went wrong in a way that concerns its case alone."""

    def __init__(self, kind: FailureKind, message: str) -> None:
        super().__init__(message)
        # An agent's JSON can spell half a surrogate pair, which no file can hold.
        self.failure = Failure(kind=kind, message=message.encode(errors="replace").decode())


class Agent(Protocol):
    async def start(self) -> None:
        """Raise `InputError` if the agent cannot be used."""

    async def ask(self, prompt: str) -> Any:
        """The reply as plain data, from a fresh conversation.

        Raises `CallFailed`, or a `JudgeflowError` where the call did not reach the agent and no other would.
        """

    async def close(self) -> None: ...
