"""Import logs: read each file → keep the new spans as Parquet → count."""

from prefect import flow

from judgeflow.errors import InputError, unless_short
from judgeflow.logs.options import StreamOptions
from judgeflow.logs.receipt import Receipt
from judgeflow.logs.stream import Stream
from judgeflow.logs.wording import receipt_facts
from judgeflow.markdown import markdown_table
from judgeflow.store import DEFAULT_STORE, Store
from judgeflow.tasks.artifacts import attach_markdown
from judgeflow.tasks.logs import import_spans_task, stream_run_name
from judgeflow.tasks.naming import artifact_key


@flow(name="import-logs", flow_run_name=stream_run_name("into"), persist_result=False)
def logs_import(files: list[str], options: StreamOptions = StreamOptions(), store: str = DEFAULT_STORE) -> Receipt:
    """Add an application's logs to a log stream or an experiment. What it already holds is not added again.

    Args:
        files: Files, folders or s3:// URLs, gzipped or not.
        options: Where the logs are kept.
        store: Where runs and logs are kept.
    """
    receipt, stream = import_spans_task(Store(store), files, options), Stream.named(options)
    lines = [*receipt_facts(receipt), *(("Skipped", str(problem)) for problem in receipt.problems)]
    key = artifact_key("logs", stream.project, stream.name)
    attach_markdown(key, markdown_table(["Import", stream.title], lines), "Imported logs")
    skipped = f"{receipt.skipped:,} skipped; the rest is imported. Mend them and import again."
    return unless_short(receipt, [(InputError.exit_code, skipped if receipt.skipped else None)])
