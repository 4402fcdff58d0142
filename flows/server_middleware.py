"""What judgeflow's own server adds around Prefect's API."""

import asyncio
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from judgeflow.flows.server import LOOPBACK

BUSY_WAITS = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0)


def local_callers_only(app: ASGIApp) -> ASGIApp:
    """The API starts runs and has no password, so a web page from elsewhere must not reach it through the browser."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        host, origin = headers.get(b"host", LOOPBACK), headers.get(b"origin")
        if host.partition(":")[0] in (LOOPBACK, "localhost") and (origin is None or urlsplit(origin).netloc == host):
            await app(scope, receive, send)
        else:
            await PlainTextResponse("This server answers only its own pages.", 403)(scope, receive, send)

    return guarded


def retry_when_busy(app: ASGIApp) -> ASGIApp:
    """SQLite rolls back one of two writers that meet, and Prefect answers 503.

    Prefect's client would wait seconds before it tries again, and other callers would see a failure.
    """

    async def patient(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        body = await Request(scope, receive).body()
        for wait in BUSY_WAITS:
            try:
                return await app(dict(scope), _replaying(body, receive), _unless_busy(send))
            except _Busy:
                await asyncio.sleep(wait)
        return await app(scope, _replaying(body, receive), send)

    return patient


class _Busy(Exception):
    pass


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _unless_busy(send: Send) -> Send:
    async def checked(message: Message) -> None:
        if message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE:
            raise _Busy
        await send(message)

    return checked
