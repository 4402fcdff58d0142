"""An OpenAI-compatible endpoint on loopback that a test can program."""

import asyncio
import inspect
import json
import re
import threading

from aiohttp import web


def verdict(value, explanation="Because."):
    return json.dumps({"explanation": explanation, "value": value})


def error(status, message, code=None, headers=None):
    return web.json_response({"error": {"message": message, "code": code}}, status=status, headers=headers)


class Call:
    """One request. `count` is its number among all requests, from 1."""

    def __init__(self, body, headers, count):
        self.body, self.headers, self.count = body, headers, count
        self.system = body["messages"][0]["content"]
        self.row = body["messages"][-1]["content"]
        self.text = "\n".join(str(message.get("content")) for message in body["messages"])

    def field(self, name):
        """The text of one of the row's fields, or None."""
        found = re.search(rf"<{name}(-\w+)?>\n(.*?)\n</{name}(?(1)\1)>", self.row, re.DOTALL)
        return found and found[2]


def any_value(call):
    """The best value that the request's schema allows."""
    schema = call.body.get("response_format", {}).get("json_schema", {}).get("schema", {})
    value = schema.get("properties", {}).get("value", {"type": "boolean"})
    if "enum" in value:
        return verdict(value["enum"][0])
    return verdict({"boolean": True, "array": [], "string": "ok"}.get(value["type"], value.get("maximum", 1)))


class MockEndpoint:
    """Set `reply` to a function, sync or async, of a `Call`.

    It returns the reply's text (see `verdict`), a whole choice as a dict, or an HTTP response (see `error`).
    """

    def __init__(self):
        self.reply, self.model, self.fingerprint, self.headers = any_value, "mock-v1", "fp-1", {}
        self.calls = []
        self.in_flight = self.peak_in_flight = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._runner = None
        self.port = 0

    def __enter__(self):
        self._thread.start()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def start(self):
        """Listen, on the same port as before."""
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()

    def stop(self):
        if self._runner:
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._runner = None

    def routes(self):
        return [web.post("/v1/chat/completions", self._chat)]

    def completion(self, reply):
        choice = reply if isinstance(reply, dict) else {"message": {"role": "assistant", "content": reply}}
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": self.model,
            "system_fingerprint": self.fingerprint,
            "choices": [{"index": 0, "finish_reason": "stop", **choice}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }

    async def answer(self, body, headers):
        call = Call(body, headers, len(self.calls) + 1)
        self.calls.append(call)
        reply = self.reply(call)
        reply = await reply if inspect.isawaitable(reply) else reply
        if isinstance(reply, web.StreamResponse):
            return reply
        return web.json_response(self.completion(reply), headers=self.headers)

    async def _listen(self):
        app = web.Application(client_max_size=2**28)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=2048).start()
        self.port = self._runner.addresses[0][1]

    async def _chat(self, request):
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        try:
            return await self.answer(await request.json(), request.headers)
        finally:
            self.in_flight -= 1
