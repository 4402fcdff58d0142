"""Start and end the processes that run a user's function."""

import asyncio
import json
import os
import socket
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from judgeflow.errors import InputError
from judgeflow.judge import isolated_worker
from judgeflow.judge.isolated_worker import MAX_REPLY_BYTES, kill_group

IMPORT_SECONDS = 300


@dataclass(frozen=True)
class Signature:
    parameters: list[str]
    required: list[str]
    any_keyword: bool
    is_async: bool


@dataclass(frozen=True)
class Worker:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    end: Callable[[], Awaitable[int | None]]
    """Kills the process, and gives its exit code where that is known."""

    async def receive(self) -> dict[str, Any]:
        line = await self.reader.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        return dict(json.loads(line))


class Launcher:
    """Imports the module once and forks light workers from it; failing that, each worker imports it."""

    def __init__(self, target: str, folders: Sequence[str], timeout: float) -> None:
        self._target = target
        self._timeout = timeout
        self._cwd = os.getcwd()
        self._path = [*folders, self._cwd, *sys.path]
        self._lock = asyncio.Lock()
        self._signature: Signature | None = None
        self._first: Worker | None = None
        self._control: socket.socket | None = None

    async def start(self) -> Signature:
        async with self._lock:
            if self._signature is None:
                self._first, self._signature, self._control = await self._spawn(may_fork=sys.platform == "linux")
            return self._signature

    async def worker(self) -> Worker:
        await self.start()
        if self._control:
            with suppress(EOFError, OSError):
                return await self._fork()
        elif first := self._first:
            self._first = None
            return first
        return (await self._spawn(may_fork=False))[0]

    async def close(self) -> None:
        async with self._lock:
            first, control = self._first, self._control
            self._first = self._control = self._signature = None
            if control and first:
                control.close()
                # The template ends its remaining workers before it exits.
                await first.reader.read()
            if first:
                await first.end()

    async def _spawn(self, may_fork: bool) -> tuple[Worker, Signature, socket.socket | None]:
        control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET) if may_fork else (None, None)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", isolated_worker.__file__),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            cwd=self._cwd,
            limit=MAX_REPLY_BYTES,
            pass_fds=[theirs.fileno()] if theirs else [],
            start_new_session=True,
        )
        assert process.stdin and process.stdout

        async def end() -> int | None:
            if process.returncode is None:
                kill_group(process.pid)
            worker.writer.close()
            return await process.wait()

        worker = Worker(process.stdout, process.stdin, end)
        setup = {"target": self._target, "path": self._path, "parent": os.getpid(), "timeout": self._timeout}
        setup["control"] = theirs and theirs.fileno()
        if theirs:
            theirs.close()
        reply: dict[str, Any] = {}
        try:
            worker.writer.write(json.dumps(setup).encode() + b"\n")
            reply = await asyncio.wait_for(worker.receive(), IMPORT_SECONDS)
        except TimeoutError:
            reply = {"error": f"it was still loading after {IMPORT_SECONDS} s"}
        except (EOFError, OSError):
            reply = {"error": "loading it ended the process"}
        finally:
            if control and not reply.get("forks"):
                control.close()
            if "signature" not in reply:
                await end()
        if "error" in reply:
            raise InputError(
                f"Cannot import {self._target}: {reply['error']}. Name a function as MODULE:FUNCTION, "
                "where MODULE.py is in the current folder or installed beside judgeflow."
            )
        return worker, Signature(**reply["signature"]), control if reply["forks"] else None

    async def _fork(self) -> Worker:
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_unix_connection(sock=ours, limit=MAX_REPLY_BYTES)
            try:
                pid = (await self._ask(b"fork", [theirs.fileno()]))["pid"]
            except BaseException:
                writer.close()
                raise

        async def end() -> int | None:
            try:
                return int((await self._ask(str(pid).encode(), []))["code"])
            except (EOFError, OSError):
                return None
            finally:
                writer.close()

        return Worker(reader, writer, end)

    async def _ask(self, request: bytes, sockets: list[int]) -> dict[str, Any]:
        async with self._lock:
            if not (self._control and self._first):
                raise EOFError
            socket.send_fds(self._control, [request], sockets)
            # After a cancelled request, the next line may be the answer to that one.
            while (reply := await self._first.receive()).get("to") != request.decode():
                pass
            return reply
