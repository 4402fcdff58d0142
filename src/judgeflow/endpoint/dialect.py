"""The form of request that a model accepts, learnt from what it refuses."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

Messages = list[dict[str, Any]]

MODES = ("json_schema", "json_object", "text")
_ABOUT_FORMAT = re.compile(r"response[_ ]format|json[_ ](schema|object|mode)|structured output|grammar", re.IGNORECASE)
_ABOUT_SYSTEM = re.compile(r"system (role|message)|role.{0,40}system|roles must alternate", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Sampling:
    """Only what the user chose is sent: many models refuse settings that others take."""

    temperature: float | None = None
    reasoning_effort: str | None = None
    max_tokens: int | None = None


@dataclass(frozen=True, slots=True)
class Dialect:
    mode: str = MODES[0]
    token_limit_name: str = "max_tokens"
    has_system_role: bool = True

    def request(
        self, model: str, messages: Messages, schema: dict[str, Any] | None, sampling: Sampling
    ) -> dict[str, Any]:
        if not self.has_system_role:
            messages = [{"role": "user", "content": "\n\n".join(message["content"] for message in messages)}]
        body: dict[str, Any] = {"model": model, "messages": messages}
        if schema and self.mode == "json_schema":
            strict = {"name": "verdict", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": strict}
        elif schema and self.mode == "json_object":
            body["response_format"] = {"type": "json_object"}
        if sampling.temperature is not None:
            body["temperature"] = sampling.temperature
        if sampling.reasoning_effort:
            body["reasoning_effort"] = sampling.reasoning_effort
        if sampling.max_tokens:
            body[self.token_limit_name] = sampling.max_tokens
        return body

    def without(self, complaint: str) -> Self | None:
        """The dialect that avoids what an error names, if there is one."""
        if self.token_limit_name == "max_tokens" and re.search("max_(completion_)?tokens", complaint):
            return replace(self, token_limit_name="max_completion_tokens")
        if self.has_system_role and _ABOUT_SYSTEM.search(complaint):
            return replace(self, has_system_role=False)
        return self.plainer() if _ABOUT_FORMAT.search(complaint) else None

    def plainer(self) -> Self | None:
        return None if self.mode == MODES[-1] else replace(self, mode=MODES[MODES.index(self.mode) + 1])
