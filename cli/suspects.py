"""judgeflow runs suspects"""

import logging

from judgeflow.cli.common import Common, Count, Flags, Out, print_json, print_table, say, shortened
from judgeflow.runs.lookup import find_run
from judgeflow.runs.wording import counted

TEXT_CHARS = 70

log = logging.getLogger(__name__)


def suspects(
    *runs: str,
    limit: Count = 20,
    out: Out = None,
    common: Flags[Common] = Common(),
) -> None:
    """List the rows whose label is most likely wrong: those on which judges agree with each other against it.

    Example: judgeflow runs suspects latest --out check.csv

    Args:
        runs: The run whose labels to check (default: latest), then the runs to consult (default: the metric's latest).
        limit: How many rows to list.
        out: A new CSV file of these rows, with an empty column for the right label.
    """
    from judgeflow.tune.suspects import find_suspects, write_suspects

    store = common.open_store()
    found = find_suspects(store, [find_run(store, name) for name in runs or ["latest"]], limit)
    if out:
        write_suspects(out, found)
        log.info("Fill in label.%s in %s, then give it to `datasets label` or `tune --feedback`.", found.metric, out)
    if common.as_json:
        print_json(found)
        return
    if not found.suspects:
        say(f"The judges dispute no label of {found.metric}.")
        return
    say(f"{counted(found.found, 'label')} of {found.metric} in doubt, likeliest first", "bold")
    say(f"From {counted(len(found.runs), 'run')} by {', '.join(found.judges)}")
    print_table(
        ["Row", "Label", "Judges say", "Votes", "Text"],
        (
            [
                row.row_id,
                found.scale.format(row.label),
                found.scale.format(row.suggested),
                f"{row.votes_for} of {row.votes}",
                _gist(row.fields),
            ]
            for row in found.suspects
        ),
    )
    if len(found.judges) == 1:
        say("One judge cannot tell its own mistakes from the labels'. Test another model to sharpen this list.")


def _gist(fields: dict[str, object]) -> str:
    texts = [fields[name] for name in ("input", "output") if fields.get(name)] or [*filter(None, fields.values())][:1]
    return " → ".join(shortened(str(text), TEXT_CHARS // len(texts)) for text in texts)
