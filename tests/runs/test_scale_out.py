"""Real Dask workers and a real S3 server."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import psutil
import pytest
import s3fs
from hypothesis import given
from hypothesis import strategies as st

import judgeflow
from judgeflow import InputError
from judgeflow.runs.job import Job
from judgeflow.runs.oversight import split_limits
from judgeflow.runs.shift import Standing
from judgeflow.store import Store
from tests.conftest import free_port
from tests.samples import CORRECT, sample_rows, truthful, write_sample

VERDICT_COLUMNS = ["row_id", "input", "output", "value", "label", "status", "explanation", "votes", "replies"]


def workers():
    """This process's Dask workers."""
    children = psutil.Process().children()
    return [child for child in children if child.status() != "zombie" and "spawn_main" in " ".join(child.cmdline())]


def test_two_workers_on_s3_with_one_killed_match_a_local_run(cli, endpoint, s3):
    endpoint.reply, command = truthful, write_sample(3000)
    local = pd.read_parquet(cli(*command).json["results"])
    killed = []

    def reply(call):
        if call.count == 1500:
            calling = [
                w for w in workers() if any(c.raddr and c.raddr.port == endpoint.port for c in w.net_connections())
            ]
            killed.append(calling[0])
            calling[0].kill()
        return truthful(call)

    endpoint.reply, endpoint.calls = reply, []
    s3fs.S3FileSystem().put_file("rows.jsonl", f"{s3}/rows.jsonl")
    command[2] = f"{s3}/rows.jsonl"
    ended = cli(*command, "--workers", "2", "--store", f"{s3}/store")
    assert (ended.code, len(killed), workers()) == (0, 1, []), ended.err
    pd.testing.assert_frame_equal(pd.read_parquet(ended.json["results"])[VERDICT_COLUMNS], local[VERDICT_COLUMNS])
    assert len(endpoint.calls) <= 4500
    assert cli("runs", "list", "--json", "--store", f"{s3}/store").json == [ended.json]


def test_workers_of_a_running_cluster_share_the_caps(cli, endpoint):
    from distributed import LocalCluster

    async def reply(call):
        await asyncio.sleep(0.02)
        return truthful(call)

    endpoint.reply, command = reply, write_sample(600)
    Path("judgeflow.yaml").write_text("prices:\n  judge: {input: 50, output: 500}\n")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        flags = ["--dask-address", cluster.scheduler_address, "--concurrency", "6"]
        capped = cli(*command, *flags, "--max-cost", "2")
        assert (capped.code, capped.json["status"]) == (3, "interrupted"), capped.err
        assert 90 <= len(endpoint.calls) <= 200
        assert cli(*command, *flags).json["judged"] == len(endpoint.calls) == 600
        too_few = cli(*command, *flags[:3], "1")
    assert endpoint.peak_in_flight <= 6
    assert (too_few.code, "between 2 Dask workers" in too_few.err) == (2, True)


@given(st.lists(st.booleans(), min_size=1, max_size=6), st.integers(1, 6))
def test_the_users_caps_hold_whichever_workers_are_idle(busy, workers_at_first):
    job = Job(None, "run", 1, None, None, max_cost=12, workers=workers_at_first)
    alive = {name: Standing(0, 0.5, 2, is_busy) for name, is_busy in enumerate(busy)}
    shares = split_limits(job, alive, lost=0).values()
    assert sum(share.caps for share in shares) <= 1 + 1e-9
    assert sum(share.may_spend for share in shares) == pytest.approx(12)


def test_a_missing_cluster_is_named(cli, endpoint, monkeypatch):
    monkeypatch.setattr("judgeflow.flows.dask_crew.CONNECT_SECONDS", 0.5)
    address = f"tcp://127.0.0.1:{free_port()}"
    ended = cli(*write_sample(3), "--dask-address", address)
    assert (ended.code, address in ended.err, cli("runs", "list", "--json").json) == (2, True, [])


@pytest.mark.parametrize("place", ["local", "s3"])
def test_writers_that_share_a_store_lose_nothing(place, request):
    url = request.getfixturevalue("s3") if place == "s3" else "store"
    assert [Store(url).create("lease", content) for content in (b"first", b"second")] == [True, False]
    assert Store(url).read("lease") == b"first"
    with ThreadPoolExecutor(1 if place == "s3" else 8) as writers:
        list(writers.map(lambda _: Store(url).add_version("edits", lambda old: (old or b"") + b"x"), range(16)))
    assert Store(url).latest_version("edits") == b"x" * 16


def test_a_missing_bucket_is_refused_before_any_call(cli, endpoint, s3):
    ended = cli(*write_sample(3), "--store", "s3://no-such-bucket/store")
    assert (ended.code, endpoint.calls) == (2, [])
    assert "no-such-bucket" in ended.err


def test_a_store_of_a_newer_format_is_refused(endpoint, store):
    store.write("format.json", b'{"format": 999}')
    with pytest.raises(InputError, match="Upgrade judgeflow"):
        judgeflow.test(CORRECT, pd.DataFrame(sample_rows(3)), model="judge")
