"""An agent behind an OpenAI-compatible chat endpoint, or any JSON endpoint."""

import asyncio
import json
import os
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from judgeflow.agent.attempt import CallFailed
from judgeflow.agent.options import AGENT_KEY, SECRET_NAME, AgentTarget
from judgeflow.agent.templates import fill, follow, parse_path, read_template
from judgeflow.endpoint.client import proxy_for
from judgeflow.endpoint.faults import Cause, fault_of
from judgeflow.errors import CutShort, InputError

CHAT_PATH = "/chat/completions"
MAX_REPLY_BYTES = 2**24
CONNECT_SECONDS = 10
RECONNECT_WAITS = (0.5, 1, 2, 4, 8)
BESIDE_ANSWER = ("documents", "tools", "tool_calls", "tool_results")


class HttpAgent:
    """Sends its own key and no other, follows no redirect, and keeps no cookie between cases."""

    def __init__(self, target: AgentTarget, tools: list[Any]) -> None:
        assert target.agent_url
        self._target, self._tools = target, tools
        parts = urlsplit(target.agent_url)
        path = parts.path.rstrip("/")
        named_chat = target.agent_model or target.agent_system or path.endswith((CHAT_PATH, "/v1"))
        self._is_chat = bool(named_chat) and not target.agent_request
        chat_url = parts._replace(path=path.removesuffix(CHAT_PATH) + CHAT_PATH).geturl()
        self._url = chat_url if self._is_chat else target.agent_url
        self._proxy = proxy_for(target.agent_url)
        self._template = read_template(target.agent_request or '{"prompt": "{{prompt}}"}')
        self._path = parse_path(target.agent_answer or "")
        self._headers, self._secrets = _headers(target.agent_header)
        self._session: aiohttp.ClientSession | None = None
        self._has_answered = False
        self._in_flight = 0
        self._call_ended = asyncio.Condition()

    async def start(self) -> None:
        self._session = aiohttp.ClientSession(
            # A kept connection that the server has closed fails in a way that hides whether the call arrived.
            connector=aiohttp.TCPConnector(limit=0, force_close=True),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=self._headers,
            timeout=aiohttp.ClientTimeout(total=None, connect=min(CONNECT_SECONDS, self._target.agent_timeout / 2)),
        )

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def ask(self, prompt: str) -> Any:
        self._in_flight += 1
        try:
            status, content_type, text = await self._deliver(self._body(prompt))
            self._has_answered |= status < 300
        finally:
            self._in_flight -= 1
            async with self._call_ended:
                self._call_ended.notify_all()
        if status >= 300:
            raise await self._refusal(status, " ".join(text.split())[:300])
        return self._read(content_type, text)

    def _body(self, prompt: str) -> Any:
        if not self._is_chat:
            return fill(self._template, prompt)
        system = [{"role": "system", "content": self._target.agent_system}] if self._target.agent_system else []
        tools = [tool if "function" in tool else {"type": "function", "function": tool} for tool in self._tools]
        messages = [*system, {"role": "user", "content": prompt}]
        body = {"model": self._target.agent_model, "messages": messages, "tools": tools}
        return {key: value for key, value in body.items() if value}

    async def _deliver(self, body: Any) -> tuple[int, str, str]:
        """Only a call that never connected is tried again, since it cannot have arrived."""
        waits = iter(RECONNECT_WAITS)
        while True:
            try:
                async with asyncio.timeout(self._target.agent_timeout):
                    return await self._post(body)
            except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
                if not self._has_answered:
                    raise InputError(
                        f"Cannot reach the agent at {self._url}: {error}. Check --agent-url, and that it is running."
                    ) from None
                if (wait := next(waits, None)) is None:
                    raise CutShort(
                        f"The agent at {self._url} can no longer be reached: {error}. The answers so far are kept; "
                        "run the same command again to continue."
                    ) from None
            except TimeoutError:
                raise CallFailed("timeout", f"No answer came within {self._target.agent_timeout:g} s.") from None
            except aiohttp.ClientError as error:
                problem = f"The connection broke during the call: {type(error).__name__}: {error}"
                raise CallFailed("error", self._without_secrets(problem)) from None
            await asyncio.sleep(wait)

    async def _post(self, body: Any) -> tuple[int, str, str]:
        assert self._session
        async with self._session.post(self._url, json=body, allow_redirects=False, proxy=self._proxy) as response:
            content = bytearray()
            async for piece in response.content.iter_any():
                content += piece
                if len(content) > MAX_REPLY_BYTES:
                    raise CallFailed("bad_answer", f"The reply is over {MAX_REPLY_BYTES // 2**20} MB.")
            text = content.decode("utf-8-sig", errors="replace")
            if response.status // 100 == 3:
                text = f"moved to {response.headers.get('Location')}"
            return response.status, response.content_type, self._without_secrets(text)

    async def _refusal(self, status: int, detail: str) -> Exception:
        """One prompt can be forbidden or not found. When no call gets through, the key or address is wrong."""
        said = f"HTTP {status}: {detail}".removesuffix(": ")
        # Some providers answer a wrong key or model with a plain 400.
        cause = fault_of(status, detail, "").cause
        if cause in (Cause.WRONG_KEY, Cause.UNKNOWN_MODEL):
            async with self._call_ended:
                await self._call_ended.wait_for(lambda: self._has_answered or not self._in_flight)
            if status == 401 or (cause is Cause.WRONG_KEY and not self._has_answered):
                return InputError(
                    f"The agent at {self._url} refused the key ({said}). Set {AGENT_KEY}, or use --agent-header."
                )
            if not self._has_answered:
                model = " and --agent-model" if self._is_chat else ""
                return InputError(f"No agent answers at {self._url} ({said}). Check --agent-url{model}.")
        hint = " Lower --agent-concurrency, or allow --agent-retries." if status == 429 else ""
        return CallFailed("error", said + hint)

    def _read(self, content_type: str, text: str) -> Any:
        try:
            reply = json.loads(text)
        except (ValueError, RecursionError):
            if content_type == "text/plain" and not self._path and not self._is_chat:
                return text
            raise CallFailed("bad_answer", f"The reply is not JSON: {text[:200]!r}") from None
        try:
            answer = follow(reply, self._path)
        except ValueError as error:
            raise CallFailed("bad_answer", f"{error}. Check --agent-answer.") from None
        if self._path and isinstance(answer, str | int | float):
            beside = {key: reply[key] for key in BESIDE_ANSWER if isinstance(reply, dict) and key in reply}
            return {**beside, "output": str(answer)}
        return answer

    def _without_secrets(self, text: str) -> str:
        """Servers echo keys in their errors, and what they say goes to the store."""
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return text


def _headers(pairs: list[str]) -> tuple[dict[str, str], list[str]]:
    """The headers to send, and the keys in them. A short key is a placeholder."""
    key = _variable(AGENT_KEY)
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    for name, _, variable in (pair.partition("=") for pair in pairs):
        headers[name.title()] = _variable(variable)
        if not headers[name.title()]:
            raise InputError(
                f"--agent-header {name}: its variable is not set. After the = comes the name of an environment "
                "variable, not the value."
            )
    keys = (value.split()[-1] for name, value in headers.items() if SECRET_NAME.search(name))
    return headers, [key for key in keys if len(key) >= 8]


def _variable(name: str) -> str:
    value = os.getenv(name, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{name} holds a line break or another character that a header cannot carry. Set it again.")
    return value
