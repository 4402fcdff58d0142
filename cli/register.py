"""judgeflow register"""

from judgeflow.cli.common import Common, Flags, print_facts, print_json, print_table, say
from judgeflow.store import Store


def register(name: str | None = None, /, *, run: str | None = None, common: Flags[Common] = Common()) -> None:
    """Make a trained student usable as --model student:NAME, and write its model card.

    Example: judgeflow register topic

    Args:
        name: The name given to distill. Leave it out to list the registered students.
        run: The run of distill whose student to register; the latest when left out.
    """
    from judgeflow.cli.distill import print_card
    from judgeflow.report.page import render
    from judgeflow.report.saving import save_page
    from judgeflow.runs.lookup import find_run
    from judgeflow.student import registry

    store = common.open_store()
    if name is None:
        _list_students(store, common)
        return
    card = registry.register(store, name.removeprefix("student:"), run and find_run(store, run))
    described = card.described()
    page = save_page(
        store, registry.model_card_key(card), lambda: render("model_card.html", card=card, detail=described)
    )
    if common.as_json:
        print_json({**described, "model": f"student:{card.reference}", "model_card": page})
        return
    print_card(described)
    say()
    print_facts([("Model card", page)])
    say(f"Registered {card.reference}. Use --model student:{card.name}, or add --cascade {card.name} to a model.")


def _list_students(store: Store, common: Common) -> None:
    from judgeflow.cli.summary import score_cells
    from judgeflow.student.registry import registered_versions, student_names

    cards = [card for name in student_names(store) for card in registered_versions(store, name)]
    if common.as_json:
        print_json([card.described() for card in cards])
    elif not cards:
        say("No student is registered. Train one with `judgeflow distill`, then run `judgeflow register NAME`.")
    else:
        rows = (
            [card.reference, card.metric.name, card.metric_version, *score_cells(card.contenders[0].score), card.run_id]
            for card in cards
        )
        header = ["Student", "Metric", "Metric version", "Score", "95% interval", "Run"]
        print_table(header, rows, spare=["Metric version", "Run"])
