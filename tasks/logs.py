"""The steps of the flows on logs, as tasks."""

from collections.abc import Callable

from prefect.runtime import flow_run

from judgeflow.logs.importing import import_logs
from judgeflow.logs.options import StreamOptions
from judgeflow.logs.receipt import Receipt
from judgeflow.logs.rows import Chosen
from judgeflow.logs.span import CARRIED
from judgeflow.logs.stream import Stream
from judgeflow.options import DatasetOptions
from judgeflow.read.ingest import Staged, ingest
from judgeflow.store import Store
from judgeflow.tasks.steps import step


def stream_run_name(preposition: str) -> Callable[[], str]:
    """Names a flow run by its first files or metrics, and its stream."""

    def name() -> str:
        given = flow_run.parameters
        options = {
            key: value for key, value in dict(given.get("options") or {}).items() if key in StreamOptions.model_fields
        }
        stream = Stream.named(StreamOptions(**options))
        subjects = [path.rstrip("/").rpartition("/")[2] for path in given.get("files") or given.get("metrics") or ()]
        return f"{', '.join(subjects[:3])} {preposition} {stream.project}/{stream.name}"

    return name


@step
def import_spans_task(store: Store, files: list[str], options: StreamOptions) -> Receipt:
    return import_logs(store, files, options)


@step
def choose_units_task(chosen: Chosen, store: Store) -> Staged:
    chosen.collect()
    return ingest(chosen.source, chosen.metric, DatasetOptions(), store, carry=CARRIED, labels_expected=False)
