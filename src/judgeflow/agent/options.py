"""The options of an agent evaluation: flags, suite entries, deployment forms and Python all use them."""

import os
import re
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field, field_validator, model_validator

from judgeflow.options import JudgeOptions, Options, Share

AGENT_KEY = "JUDGEFLOW_AGENT_KEY"
NO_AGENT = "Name the agent, with --agent MODULE:FUNCTION or --agent-url URL."
VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"
SECRET_NAME = re.compile(r"key|token|secret|passw|auth|cookie|^sig|^code$", re.IGNORECASE)


class AgentTarget(Options):
    """The agent, and how it is called."""

    agent: str | None = None
    """A Python function, as MODULE:FUNCTION."""
    agent_folder: str | None = None
    """Where the function's module is, if not in the current folder."""
    agent_url: str | None = None
    """An OpenAI-compatible chat endpoint, or any JSON endpoint; its key is JUDGEFLOW_AGENT_KEY."""
    agent_model: str | None = None
    """For a chat endpoint: the model to ask."""
    agent_system: str | None = None
    """For a chat endpoint: a system message to send before each prompt."""
    agent_request: str | None = None
    """For a JSON endpoint: the request body, or a file that holds it, with {{prompt}} in a string."""
    agent_answer: str | None = None
    """For a JSON endpoint: the path to the answer in the reply, such as data.messages[-1].text."""
    agent_header: list[str] = []
    """HEADER=VARIABLE: send an environment variable's value as a header; repeat it for each."""
    agent_tools: str | None = None
    """A JSON file of tool definitions, for an agent that does not return its own."""
    agent_timeout: float = Field(default=60, gt=0)
    """Seconds that the agent may take for one case."""
    agent_concurrency: int = Field(default=16, ge=1, le=1024)
    """The most cases that the agent works on at once."""
    agent_retries: int = Field(default=0, ge=0, le=10)
    """How often to repeat a failed call, although it may have had effects."""

    @property
    def agent_name(self) -> str:
        return self.agent or " at ".join(filter(None, [self.agent_model, self.agent_url]))

    @field_validator("agent_url")
    @classmethod
    def _address_without_key(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("Give a full address, such as http://localhost:8000/chat.")
            if parts.username or parts.password or any(SECRET_NAME.search(name) for name, _ in parse_qsl(parts.query)):
                raise ValueError(f"The address is stored with each run, so it cannot hold a key. Set {AGENT_KEY}.")
        return url

    @field_validator("agent_request", mode="before")
    @classmethod
    def _body_as_text(cls, body: Any) -> Any:
        if isinstance(body, dict | list):
            raise ValueError("Write the body as JSON in quotes, or name a file that holds it.")
        return body

    @field_validator("agent_header")
    @classmethod
    def _names_variables(cls, headers: list[str]) -> list[str]:
        if not all(re.fullmatch(rf"[A-Za-z0-9_-]+={VARIABLE}", header) for header in headers):
            raise ValueError("Write HEADER=VARIABLE, such as X-Api-Key=MY_KEY: the variable's name, not its value.")
        return headers

    @model_validator(mode="after")
    def _one_agent(self) -> Self:
        if self.agent and self.agent_url:
            raise ValueError("Give either --agent or --agent-url, not both.")
        if (self.agent is not None and not re.fullmatch(r"[\w.-]+:[\w.]+", self.agent)) or ".py:" in (self.agent or ""):
            raise ValueError("Write --agent as MODULE:FUNCTION, such as my_agent:answer for a function in my_agent.py.")
        if self.agent_folder and not self.agent:
            raise ValueError("--agent-folder says where to find an --agent. Give one.")
        chat = self.agent_model or self.agent_system
        if (chat or self.agent_request or self.agent_answer or self.agent_header) and not self.agent_url:
            raise ValueError("--agent-model, -system, -request, -answer and -header describe an --agent-url. Give one.")
        if chat and self.agent_request:
            raise ValueError("--agent-request is the whole body, so put the model and the system message in it.")
        return self


class AgentOptions(JudgeOptions, AgentTarget):
    """The options of an agent evaluation."""

    name: str | None = Field(default=None, min_length=1, max_length=80)
    """What to call the evaluation; the agent's name when unset."""
    all: bool = False
    """Run every stored case, not only the selected ones."""
    limit: int | None = Field(default=None, ge=1)
    """Use only the first N cases."""
    sheet: str | None = None
    """The sheet of a workbook."""
    max_mb: float | None = Field(default=None, gt=0)
    """The largest file of cases, in MB; 5 when unset."""
    repeat: int = Field(default=1, ge=1, le=100)
    """Ask each case this many times, to find the flaky ones."""
    answers: str | None = None
    """Judge the stored answers of this evaluation again, without calling the agent."""
    no_judge: bool = False
    """Run only the checks that need no judge model."""
    metric: list[str] = []
    """A metric to add, or NAME=METRIC to replace one; repeat it for each."""
    skip: list[str] = []
    """A metric to leave out; repeat it for each."""
    threshold: list[str] = []
    """NAME=VALUE: the score that a metric must reach, or the verdict it must give; repeat it for each."""
    max_attention: Share = 0
    """The share of cases that may need attention, such as 0.05 or 5%."""
    max_failed: Share = 0.01
    """The share of answers that the judge may fail on, such as 0.05 or 5%."""
    max_cost: float | None = Field(default=None, gt=0)
    """Stop, resumably, once the judge has cost this many US dollars."""
    fresh: bool = False
    """Call the agent afresh even if an interrupted evaluation could resume."""

    def relative_to(self, folder: Path) -> Self:
        """The same options, with each file that they name looked for in a suite's folder first."""

        def found(name: str | None) -> str | None:
            return str(folder / name) if name and os.path.isfile(folder / name) else name

        return self.model_copy(
            update={
                "agent_folder": self.agent and str(folder / (self.agent_folder or "")),
                "agent_request": found(self.agent_request),
                "agent_tools": found(self.agent_tools),
                "metric": [
                    f"{name}{sign}{found(file)}" for name, sign, file in (m.rpartition("=") for m in self.metric)
                ],
            }
        )

    @field_validator("agent_header", "metric", "threshold", mode="before")
    @classmethod
    def _pairs(cls, pairs: Any) -> Any:
        return [f"{name}={value}" for name, value in pairs.items()] if isinstance(pairs, dict) else pairs

    @model_validator(mode="after")
    def _one_source_of_answers(self) -> Self:
        called = self.agent or self.agent_url
        if self.answers and (called or self.all or self.limit or self.sheet or self.repeat > 1):
            raise ValueError("--answers judges an evaluation as it was run, so give no agent, cases or --repeat.")
        if not self.answers and not called:
            raise ValueError(NO_AGENT)
        if self.no_judge and (self.model or self.panel):
            raise ValueError("Give either a judge model or --no-judge, not both.")
        return self
