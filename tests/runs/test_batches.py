import json
from pathlib import Path

import pandas as pd
import pytest
from aiohttp import web

import judgeflow
from judgeflow import CutShort, InputError
from judgeflow.endpoint import batch_api
from judgeflow.runs import batches
from tests.mock_endpoint import MockEndpoint, error, verdict
from tests.samples import CORRECT, number, sample_rows, truthful, write_sample

ROWS = pd.DataFrame(sample_rows(30))


class BatchEndpoint(MockEndpoint):
    """Answers each batch as it is made, in reverse order. `ending` gives a batch's status, by its number."""

    def __init__(self):
        super().__init__()
        self.reply, self.files, self.batches = truthful, {}, []
        self.ending = lambda index: "completed"
        self.loses_next_creation = self.refuses_polls = False

    def routes(self):
        return [
            web.post("/v1/files", self.upload),
            web.get("/v1/files/{id}/content", self.download),
            web.post("/v1/batches", self.create),
            web.get("/v1/batches", self.listing),
            web.get("/v1/batches/{id}", self.poll),
        ]

    def keep(self, content):
        self.files[name := f"file-{len(self.files)}"] = content
        return name

    async def upload(self, request):
        form = await request.post()
        assert (form["purpose"], Path(form["file"].filename).suffix) == ("batch", ".jsonl")
        with form["file"].file as file:
            return web.json_response({"id": self.keep(file.read())})

    async def download(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    async def create(self, request):
        file_id, status = (await request.json())["input_file_id"], self.ending(len(self.batches))
        lines = [json.loads(line) for line in self.files[file_id].splitlines()]
        assert len({line["custom_id"] for line in lines}) == len(lines)
        assert len({line["body"]["model"] for line in lines}) == 1
        run = {"completed": len(lines), "failed": 0}.get(status, len(lines) // 2)
        good, bad = [], []
        for line in reversed(lines[:run]):
            reply = await self.answer(line["body"], request.headers)
            response = {"status_code": reply.status, "body": json.loads(reply.body)}
            (good if reply.status == 200 else bad).append({"custom_id": line["custom_id"], "response": response})
        expired = {"response": None, "error": {"code": "batch_expired", "message": "Not run in time."}}
        bad += [{"custom_id": line["custom_id"], **expired} for line in lines[run:] if status == "expired"]
        batch = {"id": f"batch-{len(self.batches)}", "input_file_id": file_id, "status": status, "size": len(lines)}
        for key, found in {"output_file_id": good, "error_file_id": bad}.items():
            batch[key] = (
                self.keep("\n".join(json.dumps(x, ensure_ascii=False) for x in found).encode()) if found else None
            )
        if status == "failed":
            batch["errors"] = {"data": [{"message": "Enqueued token limit reached."}]}
        self.batches.append(batch)
        if self.loses_next_creation:
            self.loses_next_creation = False
            return error(504, "Gateway timeout.")
        return web.json_response(batch | {"status": "validating"})

    async def listing(self, request):
        return web.json_response({"data": self.batches[::-1], "has_more": False})

    async def poll(self, request):
        if self.refuses_polls:
            return error(503, "Down.", headers={"x-should-retry": "false"})
        batch = self.batches[int(request.match_info["id"].split("-")[1])]
        batch["polls"] = batch.get("polls", 0) + 1
        return web.json_response(batch if batch["polls"] > 1 else batch | {"status": "in_progress"})


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setattr(batches, "FIRST_POLL_SECONDS", 0.001)
    Path("judgeflow.yaml").write_text("prices:\n  judge: {input: 50, output: 500}\n")
    with BatchEndpoint() as mock:
        monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
        yield mock


def run(**options):
    return judgeflow.test(CORRECT, ROWS, batch=True, **({} if "panel" in options else {"model": "judge"}) | options)


def sizes(provider):
    return [batch["size"] for batch in provider.batches]


def test_batches_split_at_the_limit_join_by_id_and_cost_half(cli, provider, monkeypatch):
    monkeypatch.setattr(batch_api, "MOST_REQUESTS", 12)
    provider.reply = lambda call: json.dumps(
        {"explanation": "a\u2028b", "value": number(call) % 3 > 0}, ensure_ascii=False
    )
    summary = cli(*write_sample(30), "--batch").json
    assert (sizes(provider), summary["score"]["value"]) == ([12, 12, 6], 1)
    assert summary["usage"]["cost"] == pytest.approx(0.15)


def test_batches_split_by_size_too(provider, monkeypatch):
    monkeypatch.setattr(batch_api, "MOST_BYTES", 10_000)
    assert run().summary.judged == 30
    assert max(len(provider.files[batch["input_file_id"]]) for batch in provider.batches) <= 10_000


def test_only_expired_garbled_and_passing_failures_go_again(provider):
    def reply(call):
        first_round = not provider.batches
        odd = {1: error(400, "Blocked.", "content_filter"), 2: error(500, "Oops."), 3: "Eh?"}
        return odd.get(number(call), truthful(call)) if first_round else truthful(call)

    provider.ending = lambda index: "completed" if index else "expired"
    provider.reply = reply
    summary = run().summary
    assert (sizes(provider), summary.judged, summary.failures) == ([30, 17], 29, {"filtered": 1})


@pytest.mark.parametrize("trouble", ["loses_next_creation", "refuses_polls"])
def test_a_restart_picks_up_the_submitted_batch(provider, trouble):
    setattr(provider, trouble, True)
    with pytest.raises(CutShort):
        run()
    setattr(provider, trouble, False)
    assert (run().score.value, sizes(provider)) == (1, [30])


@pytest.mark.parametrize(("ending", "again"), [("failed", 30), ("cancelled", 15)])
def test_a_batch_that_ends_badly_stops_the_run_and_only_unanswered_rows_go_again(provider, ending, again):
    provider.ending = lambda index: "completed" if index else ending
    with pytest.raises(CutShort, match=ending):
        run()
    assert (run().summary.judged, sizes(provider)) == (30, [30, again])


def test_a_panel_has_a_batch_for_each_model(provider):
    provider.reply = lambda call: verdict(False) if call.body["model"] == "b" else truthful(call)
    assert run(panel=["a", "b"], judges=3).score.value == 1
    assert sizes(provider) == [60, 30]


def test_the_cost_cap_limits_what_is_submitted(provider):
    with pytest.raises(CutShort, match="cost cap"):
        run(max_cost=0.1)
    assert 0 < len(provider.calls) <= 20
    assert (run().summary.judged, len(provider.calls)) == (30, 30)


def test_an_endpoint_without_batches_says_so(endpoint):
    with pytest.raises(InputError, match="Leave out --batch"):
        run()
