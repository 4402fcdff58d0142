"""Fixtures that every test may use. Each test runs in an empty folder, and talks only to loopback."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from judgeflow.flows.server import ServerProcess
from judgeflow.store import Store
from tests.browser import chromium, page  # noqa: F401
from tests.mock_endpoint import MockEndpoint

SHARED = Path(__file__).resolve().parents[2] / "shared"

# A shell's background job ignores Ctrl-C, and so would every command that a test starts and interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """Keep the user's keys, stores and Prefect profile out of the tests."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("OPENAI_", "JUDGEFLOW_", "AWS_"))]:
            patch.delenv(name)
        for name in ("CI", "PREFECT_API_URL", "PREFECT_API_KEY", "PREFECT_PROFILE", "FORCE_COLOR"):
            patch.delenv(name, raising=False)
        patch.setenv("PREFECT_HOME", str(home / "prefect"))
        patch.setenv("XDG_STATE_HOME", str(home / "state"))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
        yield


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    # The command takes over this logger.
    log = logging.getLogger("judgeflow")
    log.handlers, log.propagate = [], True


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def store(tmp_path):
    """The store that commands use by default."""
    return Store(tmp_path / ".judgeflow")


@pytest.fixture(scope="session")
def shared():
    """Real datasets and logs, which are kept beside the repository."""
    if not SHARED.is_dir():
        pytest.skip("the shared datasets are not beside the repository")
    return SHARED


@pytest.fixture
def endpoint(monkeypatch):
    """The default endpoint, so that `--model NAME` alone reaches it."""
    with MockEndpoint() as mock:
        monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test-secret-key")
        yield mock


@pytest.fixture(scope="session")
def prefect_api(tmp_path_factory, own_environment):
    server = ServerProcess(tmp_path_factory.mktemp("prefect"))
    server.wait_until_ready()
    yield server.api_url
    server.stop()


@pytest.fixture
def prefect_server(prefect_api, monkeypatch):
    """The API address of a real server, configured as the user's own."""
    from prefect.settings import PREFECT_API_URL, temporary_settings

    monkeypatch.setenv("PREFECT_API_URL", prefect_api)
    with temporary_settings({PREFECT_API_URL: prefect_api}):
        yield prefect_api


@dataclass
class Ended:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(prefect_server, capsys):
    """`cli("test", "m.yaml", "d.csv", "--json")` runs the command in this process."""
    from judgeflow.cli.main import run

    def command(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Ended(code, *capsys.readouterr())

    return command


@pytest.fixture(scope="session")
def s3_server(own_environment):
    port = int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2])
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield
        finally:
            server.kill()


@pytest.fixture
def s3(s3_server):
    """The URL of an empty bucket."""
    import s3fs

    bucket = f"test-{uuid.uuid4().hex[:12]}"
    s3fs.S3FileSystem(skip_instance_cache=True).mkdir(bucket)
    return f"s3://{bucket}"
