"""The process in which a user's function runs. It is started as a script, and imports the standard library alone.

It speaks lines of JSON: first what to import, answered by the function's signature; then calls, each answered before
the next begins. Where that is safe it stays a template instead, and forks a worker for each socket that it is sent.
"""

import asyncio
import dataclasses
import gc
import importlib
import inspect
import json
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache, reduce
from typing import IO, Any

MAX_REPLY_BYTES = 2**26
MAX_ERROR_CHARACTERS = 2000
GRACE_SECONDS = 5

_alarm = getattr(signal, "alarm", lambda seconds: 0)


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What the function prints or reads must touch neither these lines nor the command's standard output.
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    setup = json.loads(requests.readline())
    sys.path[:] = setup["path"]
    # Cached bytecode can outlive an edit made within the same second.
    sys.dont_write_bytecode = True
    imported = threading.Event()
    watch = _end_with(setup["parent"], imported)
    before = _open_files()
    try:
        module, _, name = setup["target"].partition(":")
        function: Any = reduce(getattr, name.split("."), importlib.import_module(module))
        signature = _signature(function)
    except BaseException as error:
        _send(replies, _failure(error))
        return
    imported.set()
    watch.join()
    # A fork would lose the module's threads, and share its connections.
    forks = setup["control"] is not None and threading.active_count() == 1 and _open_files() <= before
    _send(replies, {"signature": signature, "forks": forks})
    if forks:
        _fork_on_request(function, socket.socket(fileno=setup["control"]), replies, setup["timeout"])
    else:
        _serve(function, requests, replies, setup["parent"], setup["timeout"])


def _signature(function: Callable[..., Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return {
        "parameters": [p.name for p in named],
        "required": [p.name for p in named if p.default is p.empty],
        "any_keyword": any(p.kind is p.VAR_KEYWORD for p in parameters),
        "is_async": any(map(inspect.iscoroutinefunction, (function, type(function).__call__))),
    }


def _open_files() -> set[str]:
    return set(os.listdir("/proc/self/fd")) if os.path.isdir("/proc/self/fd") else set()


def _fork_on_request(function: Callable[..., Any], control: socket.socket, replies: IO[bytes], timeout: float) -> None:
    """A request is a socket for a new worker, or the id of a worker to end."""
    workers: set[int] = set()
    template = os.getpid()
    gc.freeze()
    try:
        while (request := socket.recv_fds(control, 32, 1))[0]:
            if not request[1]:
                workers.remove(pid := int(request[0]))
                kill_group(pid)
                _send(replies, {"to": str(pid), "code": os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])})
                continue
            with socket.socket(fileno=request[1][0]) as channel:
                channel.setblocking(True)
                channel.set_inheritable(False)
                if pid := os.fork():
                    workers.add(pid)
                    _send(replies, {"to": "fork", "pid": pid})
                    continue
                try:
                    os.setsid()
                    control.close()
                    replies.close()
                    if "numpy.random" in sys.modules:
                        # Otherwise every worker would draw the same numbers.
                        sys.modules["numpy.random"].seed()
                    _serve(function, channel.makefile("rb"), channel.makefile("wb"), template, timeout)
                finally:
                    os._exit(1)
    finally:
        for pid in workers:
            kill_group(pid)


def _serve(function: Callable[..., Any], requests: IO[bytes], replies: IO[bytes], parent: int, timeout: float) -> None:
    _end_with(parent, threading.Event())
    for line in requests:
        args, kwargs = json.loads(line)
        started = time.perf_counter()
        # If the command is killed, this still ends a call that lets no other thread run.
        _alarm(min(int(timeout) + GRACE_SECONDS, 2**30))
        try:
            value = function(*args, **kwargs)
            reply = {"value": _event_loop().run_until_complete(value) if inspect.isawaitable(value) else value}
        except BaseException as error:
            reply = _failure(error)
        _alarm(0)
        _send(replies, {**reply, "seconds": time.perf_counter() - started})


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One loop for all calls, because clients stay bound to the loop on which they first ran."""
    return asyncio.new_event_loop()


def _end_with(parent: int, until: threading.Event) -> threading.Thread:
    def watch() -> None:
        while not until.wait(0.5):
            if sys.platform != "win32" and os.getppid() != parent:
                kill_group(os.getpid())

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    return thread


def kill_group(pid: int) -> None:
    """End a worker and whatever it started."""
    with suppress(OSError):
        os.kill(pid, signal.SIGTERM) if sys.platform == "win32" else os.killpg(pid, signal.SIGKILL)
    if sys.platform != "win32":
        # A worker that has only just been forked has no group yet.
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)


def _failure(error: BaseException) -> dict[str, Any]:
    ours = __file__, "<frozen", importlib.__file__
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    message = f"{type(error).__name__}: {error}".removesuffix(": ")[:MAX_ERROR_CHARACTERS]
    where = f" ({os.path.basename(frames[-1].filename)}, line {frames[-1].lineno})" if frames else ""
    return {"error": message + where}


def _plain(value: Any) -> Any:
    for method in ("model_dump", "tolist", "isoformat", "__float__"):
        if hasattr(value, method):
            return getattr(value, method)()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, set | frozenset):
        return list(value)
    raise TypeError(f"it holds a value of type {type(value).__name__}")


_encode = json.JSONEncoder(ensure_ascii=False, default=_plain).encode


def _send(replies: IO[bytes], reply: dict[str, Any]) -> None:
    try:
        line = _encode(reply).encode(errors="replace")
        if len(line) >= MAX_REPLY_BYTES:
            raise ValueError(f"it is over {MAX_REPLY_BYTES // 2**20} MB")
    except Exception as error:
        problem = f"The function's result cannot be used: {error}. Return text, numbers, lists and mappings."
        line = json.dumps({"error": problem, "seconds": reply["seconds"]}).encode()
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    replies.write(line + b"\n")
    replies.flush()


if __name__ == "__main__":
    with suppress(ConnectionError):
        main()
    # Threads that the function left running must not keep the process alive.
    os._exit(0)
