"""Start and stop judgeflow's own Prefect server. Nothing here imports Prefect, so the server gets a head start."""

import hashlib
import os
import socket
import subprocess
import sys
from pathlib import Path

from judgeflow.errors import CutShort, InputError
from judgeflow.store import Store

LOOPBACK = "127.0.0.1"
STOP_SECONDS = 30
LOG_FILE = "server.log"
READY = b"ready\n"


def server_home(store: Store) -> Path:
    """Where this machine keeps a store's Prefect database: apart from the store and from the user's own Prefect."""
    state = Path(os.getenv("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return state.absolute() / "judgeflow" / hashlib.sha256(os.fsencode(store.url)).hexdigest()[:16]


class ServerProcess:
    """A server on loopback that ends when its standard input closes, so even `kill -9` of its owner stops it.

    `full` adds the UI, the scheduler and automations to the bare API that one command needs.
    """

    def __init__(self, home: Path, *, port: int = 0, full: bool = False) -> None:
        self.home = home.absolute()
        self._ready = False
        with _listen(port) as listener:
            self.address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
            self.api_url = f"{self.address}/api"
            arguments = [str(listener.fileno()), "full" if full else "bare"]
            try:
                self.home.mkdir(parents=True, exist_ok=True, mode=0o700)
                log = (self.home / LOG_FILE).open("ab")
            except OSError as error:
                raise InputError(
                    f"Cannot write Prefect's records to {self.home}: {error.strerror}. "
                    "Set XDG_STATE_HOME to a folder you can write to, or PREFECT_API_URL to a Prefect server."
                ) from None
            with log:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "judgeflow.flows.server_main", *arguments],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    pass_fds=[listener.fileno()],
                    # Neither the user's Prefect variables nor the current folder's prefect.toml or .env apply.
                    env={name: value for name, value in os.environ.items() if not name.upper().startswith("PREFECT_")},
                    cwd=self.home,
                    # Ctrl-C must not reach the server before the flow has recorded how it ended.
                    start_new_session=True,
                )

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def wait_until_ready(self) -> None:
        assert self._process.stdout
        self._ready = self._ready or self._process.stdout.readline() == READY
        if not self._ready:
            raise CutShort(
                f"The embedded Prefect server did not start; {self.home / LOG_FILE} says why. "
                f"Deleting {self.home} resets it, and loses no results."
            )

    def stop(self) -> None:
        """Return once the server has written its records and gone."""
        try:
            self._process.communicate(timeout=STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _listen(port: int) -> socket.socket:
    """The owner opens the port and hands it over, so two commands can never pick the same one."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from None
