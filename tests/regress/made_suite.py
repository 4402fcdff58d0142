"""A small project with one suite, a judge whose mistakes a test can choose, and a webhook."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.mock_endpoint import verdict

METRIC = "output: boolean\nprompt: True if the number in the output is even.\n"


def write_rows(path, numbers):
    Path(path).write_text("id,input,output,label\n" + "".join(f"r{n},Question {n},{n},{n % 2 == 0}\n" for n in numbers))


def write_project(folder, suite, rows=60):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "even.yaml").write_text(METRIC)
    write_rows(Path(folder, "rows.csv"), range(rows))
    Path(folder, "suite.yaml").write_text(suite)


def judge(wrong=()):
    """Right about every number but those in `wrong`."""

    def reply(call):
        number = int(call.field("output"))
        return verdict((number % 2 == 0) != (number in wrong))

    return reply


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Hook)
        self.received, self.status = [], 200
        self.url = f"http://127.0.0.1:{self.server_port}/secret-path"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.received.append(body)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass
