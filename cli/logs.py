"""judgeflow logs import | test | export | list"""

import logging
import shlex
from typing import Annotated

from cyclopts import Parameter

from judgeflow.cli.common import (
    Common,
    Count,
    File,
    Flags,
    Out,
    command_group,
    local_time,
    print_facts,
    print_json,
    print_table,
    say,
)
from judgeflow.cli.summary import result_of
from judgeflow.errors import InputError
from judgeflow.logs.options import DEFAULT_SAMPLE, LogsTestOptions, Scope, StreamOptions
from judgeflow.logs.stream import Stream, find_stream, list_streams
from judgeflow.logs.wording import receipt_facts
from judgeflow.metrics.shapes import Level, Shape

MOST_PROBLEMS_SHOWN = 20
NO_RUN = {"run_id": None, "status": "completed", "rows": 0, "judged": 0, "failed": 0}

app = command_group("logs", "Import application logs, and judge them.\n\nExample: judgeflow logs import traces.json")
log = logging.getLogger(__name__)


@app.command(name="import", sort_key=0)
def import_(
    file: File, /, *more: File, options: Flags[StreamOptions] = StreamOptions(), common: Flags[Common] = Common()
) -> None:
    """Import logs from OpenTelemetry, Jaeger, Langfuse, LangSmith, Galileo or OpenAI. A second import adds nothing.

    Example: judgeflow logs import traces/ --project shop --stream production

    Args:
        file: A file, a folder or an s3:// URL, gzipped or not.
        more: More of them.
    """
    from judgeflow.logs.files import find_files

    store, files = common.open_store(), [file, *more]
    # A mistake here should not have to wait for Prefect to start.
    find_files([name for name in files if "://" not in name], store)
    with result_of("logs_import", store, files=files, options=options) as receipt:
        if common.as_json:
            print_json(receipt)
        else:
            say(f"Imported into {Stream.named(options).title}", "bold")
            print_facts(receipt_facts(receipt))
        for problem in receipt.problems[:MOST_PROBLEMS_SHOWN]:
            log.warning("%s", problem)
        if receipt.skipped > MOST_PROBLEMS_SHOWN:
            log.warning("Those are the first %d.", MOST_PROBLEMS_SHOWN)


@app.command(sort_key=1)
def test(
    metric: File,
    /,
    *more: File,
    also: Annotated[list[str] | None, Parameter(name="--metric")] = None,
    options: Flags[LogsTestOptions] = LogsTestOptions(),
    common: Flags[Common] = Common(),
) -> None:
    """Judge imported logs: by default the last 5 spans, traces or sessions, as the metric's level says.

    Example: judgeflow logs test context_adherence --model gpt-5-mini --since 24h

    Args:
        metric: A metric file, a saved metric or a preset.
        more: More metrics to run over the same logs.
        also: The same as naming more metrics.
    """
    from judgeflow.cli.summary import show_runs
    from judgeflow.judge.spec import judge_spec
    from judgeflow.metrics.load import load_metric

    store, metrics = common.open_store(), [metric, *more, *(also or [])]
    for name in metrics:
        judge_spec(load_metric(name, store), options).pinned(store)
    find_stream(store, options)
    with result_of("logs_test", store, metrics=metrics, options=options) as summaries:
        if common.as_json and len(metrics) > 1:
            print_json(summaries)
        elif common.as_json and not summaries:
            print_json({**NO_RUN, "score": None, "results": None, "report": None})
        else:
            show_runs(summaries, common)


@app.command(sort_key=2)
def export(
    metric: File | None = None,
    /,
    *,
    out: Out = None,
    sample: Count = DEFAULT_SAMPLE,
    level: Level | None = None,
    shape: Shape | None = None,
    scope: Flags[Scope] = Scope(),
    common: Flags[Common] = Common(),
) -> None:
    """Write a random sample of the logs as a sheet with an empty `label` column, for `judgeflow test`.

    Example: judgeflow logs export context_adherence --sample 100 --out sample.csv

    Args:
        metric: The metric whose level and fields the sheet has.
        out: The CSV file to write, as a path or URL. Default: sample.csv.
        sample: How many units to draw.
        level: With no metric: the unit of a row.
        shape: With no metric: the fields of a row.
    """
    from judgeflow.logs.samples import export_sample
    from judgeflow.metrics.load import load_metric
    from judgeflow.metrics.metric import Metric
    from judgeflow.runs.wording import counted
    from judgeflow.yaml_files import checked

    store, out = common.open_store(), out or "sample.csv"
    if metric and (level or shape):
        raise InputError("A metric has its own level and shape. Give either METRIC, or --level and --shape.")
    form = {"shape": shape or ("full_session" if level == "session" else "pair"), **({"level": level} if level else {})}
    blank = {"name": "the sheet", "output": "boolean", "prompt": "-", **form}
    written = export_sample(
        store, load_metric(metric, store) if metric else checked(Metric, blank, "--shape"), scope, sample, out
    )
    if common.as_json:
        print_json(written)
        return
    say(f"Wrote {counted(written.rows, 'row')} to {out}. Fill in the `label` column from the top down, then run:")
    say(f"  {shlex.join(['judgeflow', 'test', metric or 'METRIC', out])}")


@app.command(name="list", sort_key=3)
def list_(*, common: Flags[Common] = Common()) -> None:
    """List the log streams and experiments.

    Example: judgeflow logs list
    """
    store = common.open_store()
    found = [(stream, stream.totals(store)) for stream in list_streams(store)]
    if common.as_json:
        print_json([{**stream.place, **totals.model_dump()} for stream, totals in found])
    elif not found:
        say("There are no logs yet. Add some with `judgeflow logs import FILE`.")
    else:
        print_table(
            ["Project", "Name", "Kind", "Sessions", "Traces", "LLM", "Tool", "Retriever", "Other", "Latest"],
            (
                [stream.project, stream.name, stream.kind]
                + [f"{count:,}" for count in (totals.sessions, totals.traces, *dict(totals.spans).values())]
                + [totals.latest and local_time(totals.latest)]
                for stream, totals in found
            ),
            spare=["Other", "Retriever", "Tool", "Kind"],
        )
