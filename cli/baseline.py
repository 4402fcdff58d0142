"""judgeflow runs baseline"""

from judgeflow.cli.common import Common, File, Flags, local_time, print_json, print_table, say
from judgeflow.errors import InputError, did_you_mean
from judgeflow.options import Tolerance
from judgeflow.store import Store


def baseline(
    run: str | None = None,
    /,
    *,
    name: str | None = None,
    export: File | None = None,
    options: Flags[Tolerance] = Tolerance(),
    common: Flags[Common] = Common(),
) -> None:
    """Make a run the baseline of its test. With no run, list the baselines.

    Example: judgeflow runs baseline latest --export grounded.baseline.parquet

    Args:
        run: A run's id, a unique start or end of one, or latest.
        name: The test, as a suite names it. Default: the run's own test, else its metric.
        export: Also write the baseline to this file, for a suite to name in CI.
    """
    from judgeflow.regress.baselines import baseline_name, find_baseline, list_baselines, require_fit, set_baseline
    from judgeflow.runs.lookup import find_run, load_manifest, load_summary

    store = common.open_store()
    if name is not None and not 0 < len(name) <= 80:
        raise InputError("A test's name has 1 to 80 characters.")
    if run:
        run_id = find_run(store, run)
        require_fit(load_summary(store, run_id), options.max_failed)
        name = name or baseline_name(load_manifest(store, run_id))
    elif name and (found := find_baseline(store, name)):
        run_id = found.run_id
    elif name:
        hint = did_you_mean(name, [known.name for known in list_baselines(store)])
        raise InputError(f"No baseline is named {name!r}.{hint or ' Give the run to make it from.'}")
    elif export:
        raise InputError("Say what to export: a run, or a baseline with --name.")
    else:
        _list(store, common)
        return
    if export:
        _export(store, run_id, export)
    chosen = set_baseline(store, name, run_id)
    wrote = f"\nWrote {export}. Name it under `baseline:` in the suite's entry." if export else ""
    common.tell({**chosen.model_dump(), "file": export}, f"The baseline of {name} is run {run_id}.{wrote}")


def _export(store: Store, run_id: str, file: str) -> None:
    from judgeflow.read.files import File as Source
    from judgeflow.read.sheet import finished_file
    from judgeflow.regress.baseline_file import exported, read_exported

    if Source(file).exists():
        try:
            read_exported(file)
        except InputError:
            raise InputError(f"{file} exists, and is not a baseline. Choose another file.") from None
    with finished_file(file) as stream:
        stream.write(exported(store, run_id))


def _list(store: Store, common: Common) -> None:
    from judgeflow.regress.baselines import list_baselines

    baselines = list_baselines(store)
    if common.as_json:
        print_json(baselines)
    elif baselines:
        print_table(["Test", "Run", "Set"], ([it.name, it.run_id, local_time(it.set_at)] for it in baselines))
    else:
        say("No baselines yet. A test's first run under `judgeflow regress` becomes its baseline.")
