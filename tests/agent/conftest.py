import json
import shutil
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.mock_endpoint import verdict

NO_CODE_METRICS = "--skip=tool_accuracy", "--skip=expected_tools", "--skip=message_completion"


class AgentServer(ThreadingHTTPServer):
    """`reply(body)` gives JSON, or (status, JSON or bytes, headers), or None to drop the connection."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        self.reply = lambda body: {"output": "Hello."}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append({"path": self.path, "headers": dict(self.headers), "body": body})
        if (reply := self.server.reply(body)) is None:
            return
        status, content, headers = reply if isinstance(reply, tuple) else (200, reply, {})
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def agent_server():
    with AgentServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def judge(endpoint):
    """Scores 0.2 where the output holds BAD, and 0.9 otherwise."""
    endpoint.reply = lambda call: verdict(0.2, "It is bad.") if "BAD" in (call.field("output") or "") else verdict(0.9)
    return endpoint


@pytest.fixture
def evaluate(cli, tmp_path):
    """Run `planted.answer` on prompts, or on `prompt,answer,tools` lines.

    Each code metric starts a process, so they run only for the tests that ask for them.
    """
    shutil.copy(Path(__file__).with_name("planted.py"), tmp_path)

    def evaluate(lines, *flags, agent=("--agent", "planted:answer"), code_metrics=False):
        rows = (line if "," in line else f"{line},SECRET," for line in lines)
        Path("cases.csv").write_text("\n".join(["Prompt,Answer,Expected tools", *rows]))
        return cli("agent", "run", "cases.csv", *agent, "--json", *flags, *(() if code_metrics else NO_CODE_METRICS))

    return evaluate
