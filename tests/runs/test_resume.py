"""Nothing that was paid for is lost, however a run is stopped."""

import asyncio
import errno
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest

import judgeflow
from judgeflow import CutShort, InputError
from judgeflow.endpoint import chat
from judgeflow.runs import lease, plan, writer
from judgeflow.runs.lookup import list_runs
from judgeflow.runs.run import new_manifest, start_run, take_over
from judgeflow.store import Store
from tests.mock_endpoint import error
from tests.samples import CORRECT, number, sample_rows, truthful, write_sample

ROWS = pd.DataFrame(sample_rows(100))


def until(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def answered_rows(endpoint):
    return Counter(number(call) for call in endpoint.calls if number(call) is not None)


@pytest.fixture
def interrupted(endpoint, store, monkeypatch):
    """A run whose endpoint died after 40 rows, and is back."""
    monkeypatch.setattr(chat, "BACK_OFF_SECONDS", 0.005)
    monkeypatch.setattr(chat, "OUTAGE_SECONDS", 0.1)
    endpoint.reply = lambda call: truthful(call) if call.count <= 40 else error(503, "Down.")
    with pytest.raises(CutShort):
        judgeflow.test(CORRECT, ROWS, model="judge")
    endpoint.reply, endpoint.calls = truthful, []
    (run,) = list_runs(store)
    assert (run.status, run.judged, run.failed) == ("interrupted", 40, 0)
    return run


def test_the_same_job_resumes(interrupted, endpoint):
    resumed = judgeflow.test(CORRECT, ROWS, model="judge", concurrency=3)
    assert (resumed.run_id, resumed.summary.resumed, resumed.score.value) == (interrupted.run_id, 40, 1)
    assert len(endpoint.calls) == 60


@pytest.mark.parametrize("change", ["served model", "prompt", "rows", "setting", "age", "fresh"])
def test_any_change_starts_afresh(interrupted, endpoint, monkeypatch, change):
    endpoint.model = "mock-v2" if change == "served model" else endpoint.model
    if change == "age":
        monkeypatch.setattr(plan, "RESUMES_WITHIN", timedelta(0))
    metric = CORRECT.model_copy(update={"prompt": "Other."}) if change == "prompt" else CORRECT
    rows = ROWS.assign(output="other") if change == "rows" else ROWS
    options = {"setting": {"temperature": 1}, "fresh": {"fresh": True}}.get(change, {})
    again = judgeflow.test(metric, rows, model="judge", **options)
    assert again.run_id != interrupted.run_id
    assert (len(endpoint.calls), again.summary.served_models) == (100, [endpoint.model])


def test_a_quota_that_runs_out_midway_keeps_the_verdicts(endpoint, store):
    endpoint.reply = lambda call: truthful(call) if call.count <= 30 else error(429, "No.", "insufficient_quota")
    with pytest.raises(InputError, match="no quota"):
        judgeflow.test(CORRECT, ROWS, model="judge")
    endpoint.reply = truthful
    assert list_runs(store)[0].status == "error"
    assert judgeflow.test(CORRECT, ROWS, model="judge").summary.resumed == 30


def test_a_full_disk_stops_the_spending_and_the_run_resumes(endpoint, monkeypatch):
    async def reply(call):
        await asyncio.sleep(0.01)
        return truthful(call)

    def full_after_one_part(self, key, *rest, place=Store._place):
        if list(Path(self.url).glob("runs/*/verdicts/*.parquet")):
            raise OSError(errno.ENOSPC, "No space left on device")
        place(self, key, *rest)

    endpoint.reply, rows = reply, pd.DataFrame(sample_rows(600))
    with monkeypatch.context() as disk:
        disk.setattr(writer, "FLUSH_SECONDS", 0.1)
        disk.setattr(Store, "_place", full_after_one_part)
        with pytest.raises(CutShort, match="No space left"):
            judgeflow.test(CORRECT, rows, model="judge", concurrency=1)
    assert len(endpoint.calls) < 300
    resumed = judgeflow.test(CORRECT, rows, model="judge")
    assert resumed.summary.resumed > 0
    assert (resumed.summary.judged, resumed.score.value) == (600, 1)


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 3), (signal.SIGKILL, -9)])
def test_after_a_signal_the_same_command_judges_every_row_once(cli, endpoint, store, stop, code):
    async def stalls_halfway(call):
        await asyncio.sleep(600 if call.count > 150 else 0)
        return truthful(call)

    endpoint.reply, command = stalls_halfway, write_sample(300)
    with subprocess.Popen(
        [sys.executable, "-m", "judgeflow.cli", *command], stderr=subprocess.PIPE, text=True
    ) as process:
        until(lambda: process.poll() is not None or any(run.judged == 150 for run in list_runs(store)))
        assert list_runs(store)[0].status == "running"
        os.kill(process.pid, stop)
        said = process.communicate()[1]
    assert (process.returncode, list_runs(store)[0].status) == (code, "interrupted"), said
    assert "Traceback" not in said

    endpoint.reply, endpoint.calls = truthful, []
    again = cli(*command)
    assert "Resuming" in again.err
    assert (again.json["judged"], again.json["score"]["value"]) == (300, 1)
    assert list(answered_rows(endpoint).values()) == [1] * 150


def test_ctrl_c_in_python_keeps_the_verdicts_and_stops_the_calls(endpoint, store):
    async def reply(call):
        if call.count == 60:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        await asyncio.sleep(600 if call.count >= 60 else 0)
        return truthful(call)

    endpoint.reply = reply
    with pytest.raises(KeyboardInterrupt):
        judgeflow.test(CORRECT, pd.DataFrame(sample_rows(9000)), model="judge", concurrency=1)
    until(lambda: not endpoint.in_flight)
    (run,) = list_runs(store)
    assert (run.status, run.judged, len(endpoint.calls)) == ("interrupted", 59, 60)


def test_a_composite_does_not_resume_on_another_served_model(endpoint, store):
    write_sample(1)
    Path("same.py").write_text("def same(correct):\n    return correct\n")
    Path("same.yaml").write_text("output: boolean\nscorer: same:same\ninputs: [correct.yaml]\n")
    endpoint.reply = lambda call: truthful(call) if call.count <= 10 else error(402, "No credit.")
    with pytest.raises(InputError, match="no quota"):
        judgeflow.test("same.yaml", ROWS.head(20), model="judge", concurrency=1)
    assert list_runs(store)[0].judged == 10
    endpoint.reply, endpoint.model = truthful, "mock-v2"
    assert judgeflow.test("same.yaml", ROWS.head(20), model="judge").summary.served_models == ["mock-v2"]


def test_a_run_has_one_owner(store):
    with pytest.raises(CutShort), start_run(store, new_manifest("test", "m")) as run:
        assert take_over(store, run.manifest) is None
        raise CutShort("Stopped.")
    assert take_over(store, run.manifest)
    assert take_over(store, run.manifest) is None


def test_an_owner_on_another_machine_is_alive_while_its_heart_beats(store, monkeypatch):
    with start_run(store, new_manifest("test", "m")) as run:
        monkeypatch.setattr(lease, "_this_machine", lambda: "elsewhere")
        assert list_runs(store)[0].status == "running"
        owner = Path(store.address(run.key("leases/000001.json")))
        owner.write_text(json.dumps(json.loads(owner.read_text()) | {"since": 0}))
        assert list_runs(store)[0].status == "interrupted"
        store.write(run.key(f"leases/beat-{time.time():.0f}"), b"")
        assert list_runs(store)[0].status == "running"
