"""Students in the store: each trained one, and the registered versions that may judge."""

import hashlib
from urllib.parse import unquote

from judgeflow.errors import InputError, did_you_mean
from judgeflow.judge.spec import STUDENT, JudgeSpec
from judgeflow.metrics.metric import Metric
from judgeflow.store import Store, key_part, version_key
from judgeflow.student.card import Card
from judgeflow.student.options import check_name


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def keep_file(store: Store, content: bytes) -> str:
    """Store a model or an encoder under its digest, which is returned."""
    digest = digest_of(content)
    if not store.exists(f"models/{digest}"):
        store.write(f"models/{digest}", content)
    return digest


def read_file(store: Store, digest: str) -> bytes:
    try:
        if digest_of(content := store.read(f"models/{digest}")) == digest:
            return content
    except FileNotFoundError:
        pass
    raise InputError(
        f"{store.address(f'models/{digest}')} is missing or damaged. Restore it, or remove it and distill again."
    )


def keep_trained(store: Store, card: Card) -> None:
    store.add_version(_folder(card.name, "trained"), lambda _: card.model_dump_json(indent=1).encode())


def register(store: Store, name: str, run: str | None = None) -> Card:
    """Make the latest student trained under this name, or that of one run, the version that judges."""
    card = _trained(store, name, run)
    if card.refusal:
        raise InputError(f"The student {name} cannot be registered. {card.refusal}")
    read_file(store, card.model_digest)
    number = store.add_version(_folder(name, "versions"), lambda _: card.model_dump_json(indent=1).encode())
    return card.model_copy(update={"version": number})


def registered_versions(store: Store, name: str) -> list[Card]:
    return [load_card(store, f"{name}@{number}") for number in store.versions(_folder(name, "versions"))]


def student_names(store: Store) -> list[str]:
    return [unquote(name) for name in store.names("students")]


def load_card(store: Store, reference: str) -> Card:
    """A registered student: NAME is its latest version, and NAME@2 its second."""
    name, at, wanted = reference.partition("@")
    numbers = store.versions(folder := _folder(name, "versions"))
    if not numbers:
        _trained(store, name, None)
        raise InputError(f"The student {name} is trained but not registered. Run: judgeflow register {name}")
    if at and wanted not in map(str, numbers):
        raise InputError(f"The student {name} has no version {wanted!r}. Its latest is {name}@{max(numbers)}.")
    number = int(wanted) if at else max(numbers)
    return store.load(version_key(folder, number), Card).model_copy(update={"version": number})


def card_for(reference: str, metric: Metric, store: Store) -> Card:
    """Like `load_card`, but a student answers only the question that it was trained on."""
    card = load_card(store, reference)
    if card.metric_version != metric.version:
        versions = registered_versions(store, card.name)
        fitting = [other.reference for other in versions if other.metric_version == metric.version]
        remedy = f"Use {fitting[-1]}, which learned it." if fitting else "Distill and register a student for it."
        raise InputError(
            f"The student {card.reference} learned version {card.metric_version} of the metric {card.metric.name}, "
            f"and cannot follow another rubric, such as version {metric.version} of {metric.name}. {remedy}"
        )
    return card


def pinned(reference: str, metric: Metric, store: Store) -> str:
    """The student as NAME@VERSION, which stays the same student when another is registered."""
    return card_for(reference, metric, store).reference


def rows_seen(store: Store, spec: JudgeSpec) -> set[str]:
    """The content hashes of the rows that trained a judge's students, or set its cascade's threshold."""
    names = {voter.model.removeprefix(STUDENT) for voter in spec.voters if voter.model.startswith(STUDENT)}
    # The run that trains a student names it with no version, and holds none of its training rows.
    digests: set[str | None] = {load_card(store, name).rows_digest for name in names if "@" in name}
    if spec.cascade and (card := load_card(store, spec.cascade.student)).evidence.threshold(spec.cascade.agreement):
        digests |= {card.rows_digest, card.test_rows_digest}
    return {row for digest in digests if digest for row in read_file(store, digest).decode().split()}


def model_card_key(card: Card) -> str:
    return version_key(_folder(card.name, "cards"), card.version or 0, ".html")


def _trained(store: Store, name: str, run: str | None) -> Card:
    numbers = store.versions(folder := _folder(name, "trained"))
    if not numbers:
        raise InputError(
            f"No student is named {name!r} in {store.url}.{did_you_mean(name, student_names(store))} "
            "Train one with `judgeflow distill`, or name the store with --store."
        )
    for number in reversed(numbers):
        card = store.load(version_key(folder, number), Card)
        if run in (None, card.run_id):
            return card
    raise InputError(f"Run {run} did not train the student {name}. See `judgeflow runs list`.")


def _folder(name: str, part: str) -> str:
    check_name(name)
    return f"students/{key_part(name)}/{part}"
