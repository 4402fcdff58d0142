"""A store file that is cut short or gone gets a message, and blocks nothing else."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import judgeflow
from judgeflow import InputError
from judgeflow.runs.lookup import list_runs, load_manifest
from judgeflow.runs.run import new_manifest, start_run
from tests.mock_endpoint import error
from tests.samples import CORRECT, sample_rows, truthful

ROWS = pd.DataFrame(sample_rows(10))


def run(**options):
    return judgeflow.test(CORRECT, ROWS, model="judge", **options)


def cut_short(store, pattern):
    path = next(Path(store.url).glob(pattern))
    path.write_bytes(path.read_bytes()[:20])
    return path


@pytest.fixture
def unfinished(endpoint):
    endpoint.reply = lambda call: truthful(call) if call.count <= 4 else error(402, "No credit.")
    with pytest.raises(InputError):
        run()
    endpoint.reply = truthful


@pytest.mark.parametrize("pattern", ["runs/*/verdicts/*", "runs/*/run.json", "snapshots/*"])
def test_a_damaged_file_is_named_and_deleting_it_is_the_remedy(unfinished, store, pattern):
    path = cut_short(store, pattern)
    with pytest.raises(InputError, match=f"{path.name} is damaged"):
        run()
    path.unlink()
    assert run().summary.judged == 10


def test_a_damaged_lease_and_a_stray_file_do_not_stop_a_resume(unfinished, store):
    cut_short(store, "runs/*/leases/*.stop")
    (cut_short(store, "runs/*/leases/*.json").parent.parent / "verdicts" / "Thumbs.db").touch()
    assert run().summary.resumed == 4


def test_a_deleted_or_damaged_run_leaves_the_others_in_use(endpoint, store):
    damaged, deleted = run(), run()
    cut_short(store, f"runs/{damaged.run_id}/summary.json")
    shutil.rmtree(store.address(f"runs/{deleted.run_id}"))
    latest = run()
    assert [found.run_id for found in list_runs(store)] == [latest.run_id]
    with pytest.raises(InputError, match=r"summary\.json is damaged"):
        judgeflow.open_run(damaged.run_id)
    cut_short(store, f"runs/{latest.run_id}/results.parquet")
    with pytest.raises(InputError, match=r"results\.parquet is damaged"):
        len(latest.rows)


def test_a_run_that_lost_its_summary_is_not_paid_for_again_under_its_old_results(endpoint, store):
    first = run().run_id
    store.delete(f"runs/{first}/summary.json")
    assert run().run_id != first


def test_reuse_passes_over_a_run_of_the_same_judge_that_has_no_results(endpoint, store):
    spec = load_manifest(store, run().run_id).spec
    with start_run(store, new_manifest("tune", "correct", spec=spec)) as tuning:
        tuning.finish(tuning.summary())
    assert run(reuse=True).summary.reused == 10
