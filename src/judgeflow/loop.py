"""The one event loop of a process, which owns the clients and the limiters.

It has a thread of its own, so callers need no loop and a notebook's loop needs no patching.
"""

import asyncio
import sys
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")

CLEAN_UP_SECONDS = 15

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def shared_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if _loop is None:
            if sys.platform == "win32":
                _loop = asyncio.new_event_loop()
            else:
                import uvloop

                _loop = uvloop.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="judgeflow-loop", daemon=True).start()
        return _loop


def run(work: Coroutine[Any, Any, Result]) -> Result:
    """Run a coroutine on the shared loop and wait. Ctrl-C cancels it and lets it clean up."""
    ended = threading.Event()

    async def watched() -> Result:
        try:
            return await work
        finally:
            ended.set()

    future = asyncio.run_coroutine_threadsafe(watched(), shared_loop())
    try:
        return future.result()
    except BaseException:
        if future.cancel():
            ended.wait(CLEAN_UP_SECONDS)
        raise
