"""An agent that is a Python function, sync or async."""

from typing import Any

from judgeflow.agent.attempt import CallFailed
from judgeflow.agent.options import AgentTarget
from judgeflow.errors import InputError
from judgeflow.judge.isolated import IsolatedFunction


class FunctionAgent:
    """Each call has a process to itself, so one that hangs or dies takes no other with it."""

    def __init__(self, target: AgentTarget) -> None:
        assert target.agent
        self._target = target.agent
        self._function = IsolatedFunction(
            target.agent,
            timeout=target.agent_timeout,
            concurrency=target.agent_concurrency,
            folders=[target.agent_folder] if target.agent_folder else [],
        )

    async def start(self) -> None:
        signature = await self._function.start()
        if len(signature.required) > 1:
            raise InputError(
                f"{self._target} needs the arguments {', '.join(signature.required)}, but an agent gets the prompt "
                "alone. Wrap it in a function of one argument."
            )

    async def ask(self, prompt: str) -> Any:
        returned = await self._function.call(prompt)
        if returned.error is not None:
            raise CallFailed("timeout" if returned.timed_out else "error", returned.error)
        return returned.value

    async def close(self) -> None:
        await self._function.close()
