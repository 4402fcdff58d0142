"""The stored test cases, which of them are selected, and when each last ran."""

import gzip
import hashlib
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

import orjson

from judgeflow.errors import InputError
from judgeflow.store import Damaged, Store

LIBRARY = "cases/library"
SELECTION = "cases/selection"
LAST_RUN = "cases/last_run"
SUFFIX = ".json.gz"

SortKey = Literal["prompt", "created", "last-run"]


@dataclass(frozen=True, slots=True)
class Case:
    """A prompt, with the answer and the tools expected of the agent; either may be empty."""

    id: str
    prompt: str
    answer: str
    tools: Sequence[str] = ()
    source: str = ""
    created_at: str = ""


@dataclass(frozen=True, slots=True)
class Listed:
    """A stored case as `cases list` shows it."""

    case: Case
    selected: bool
    last_run: str | None = None
    last_run_at: str | None = None
    last_result: str | None = None


@dataclass(frozen=True, slots=True)
class Upload:
    """What adding a file changed. `other_answers` counts new cases whose prompt is stored with another answer."""

    added: int
    already_stored: int
    other_answers: int
    selected: int
    stored: int


def case_id(prompt: str, answer: str) -> str:
    """The same case has the same id in every file, so evaluations pair by it."""
    # Pasting from a web page turns spaces into no-break ones, unseen.
    texts = [text.replace("\N{NO-BREAK SPACE}", " ") for text in (prompt, answer)]
    return hashlib.sha256(orjson.dumps(texts)).hexdigest()[:12]


def stored_cases(store: Store) -> list[Case]:
    """Every case, in the order added."""
    return _cases(store.latest_version(LIBRARY, SUFFIX))


def selected_cases(store: Store) -> list[Case]:
    chosen = _selection(store)
    return [case for case in stored_cases(store) if case.id in chosen]


def add_cases(store: Store, cases: Sequence[Case]) -> Upload:
    """Keep the earlier cases, add the new ones, and make these cases the selection."""
    now = datetime.now(UTC).isoformat(timespec="milliseconds")

    def merge(earlier: list[Case]) -> list[Case]:
        merged = {case.id: case for case in earlier}
        for case in cases:
            known = merged.get(case.id) or replace(case, created_at=now)
            merged[case.id] = replace(known, tools=case.tools or known.tools)
        return list(merged.values())

    before, after = _edit(store, merge)
    select_cases(store, cases)
    new, prompts = after[len(before) :], {case.prompt for case in before}
    other_answers = sum(case.prompt in prompts for case in new)
    return Upload(len(new), len(cases) - len(new), other_answers, len(cases), len(after))


def select_cases(store: Store, cases: Iterable[Case], *, keep: bool = False) -> int:
    """Make these the selection, or with `keep` add them to it. Return its size."""
    ids = sorted({case.id for case in [*cases, *(selected_cases(store) if keep else ())]})
    store.add_version(SELECTION, lambda _: _pack(ids), SUFFIX)
    return len(ids)


def delete_cases(store: Store, cases: Iterable[Case]) -> int:
    """Return how many remain. Earlier evaluations keep their own copy."""
    gone = {case.id for case in cases}
    return len(_edit(store, lambda earlier: [case for case in earlier if case.id not in gone])[1])


def find_cases(cases: Sequence[Case], ids: Sequence[str]) -> list[Case]:
    """The cases with these ids, each of which may be cut short."""
    by_id, found = {case.id: case for case in cases}, {}
    for typed in ids:
        start = typed.strip().lower()
        matches = [by_id[start]] if start in by_id else [case for case in cases if start and case.id.startswith(start)]
        if len(matches) != 1:
            problem = f"{len(matches):,} cases have an id that starts with" if matches else "No case has the id"
            raise InputError(f"{problem} {typed!r}. `judgeflow cases list` shows the ids.")
        found[matches[0].id] = matches[0]
    return list(found.values())


def search_cases(cases: Sequence[Case], text: str) -> list[Case]:
    """The cases whose prompt, answer or tools hold the text, whatever its letter case and spacing."""
    sought = _fold(text)
    return [case for case in cases if any(sought in _fold(part) for part in (case.prompt, case.answer, *case.tools))]


def list_cases(store: Store, *, search: str = "", sort: SortKey = "created", reverse: bool = False) -> list[Listed]:
    """Prompts sort from A to Z and dates from the newest; cases that never ran come last."""
    chosen, last = _selection(store), _unpack(store.latest_version(LAST_RUN, SUFFIX)) or {}
    cases = search_cases(stored_cases(store), search) if search else stored_cases(store)
    listed = [Listed(case, case.id in chosen, *last.get(case.id, ())) for case in cases]
    if sort == "prompt":
        listed.sort(key=lambda entry: _fold(entry.case.prompt))
    else:
        listed.sort(key=lambda one: one.case.created_at if sort == "created" else one.last_run_at or "", reverse=True)
    return listed[::-1] if reverse else listed


def note_last_run(store: Store, run_id: str, started_at: datetime, results: dict[str, str]) -> None:
    """Record each stored case's result, by id."""
    stored = {case.id for case in stored_cases(store)}
    moment = started_at.astimezone(UTC).isoformat(timespec="milliseconds")

    def update(content: bytes | None) -> bytes:
        last = {id: entry for id, entry in (_unpack(content) or {}).items() if id in stored}
        for id in stored & results.keys():
            if id not in last or last[id][1] <= moment:
                last[id] = [run_id, moment, results[id]]
        return _pack(last)

    if stored & results.keys():
        store.add_version(LAST_RUN, update, SUFFIX)


def write_cases(store: Store, key: str, cases: Sequence[Case]) -> None:
    store.write(key, _pack(cases))


def read_cases(store: Store, key: str) -> list[Case]:
    return _cases(store.read(key))


def _edit(store: Store, change: Callable[[list[Case]], list[Case]]) -> tuple[list[Case], list[Case]]:
    """Save a changed library, and return it as it was and as it is."""
    before: list[Case] = []
    after: list[Case] = []

    def edit(content: bytes | None) -> bytes:
        nonlocal before, after
        before = _cases(content)
        after = change(before)
        return _pack(after)

    store.add_version(LIBRARY, edit, SUFFIX)
    return before, after


def _selection(store: Store) -> set[str]:
    return set(_unpack(store.latest_version(SELECTION, SUFFIX)) or ())


def _cases(content: bytes | None) -> list[Case]:
    return [Case(**{**entry, "tools": tuple(entry["tools"])}) for entry in _unpack(content) or ()]


def _pack(value: object) -> bytes:
    # With no timestamp in it, unchanged content is the same bytes, and adds no version.
    return gzip.compress(orjson.dumps(value), compresslevel=3, mtime=0)


def _unpack(content: bytes | None) -> Any:
    try:
        return orjson.loads(gzip.decompress(content)) if content else None
    except (OSError, EOFError, ValueError, zlib.error):
        raise Damaged("A .json.gz file of cases in the store is damaged. Restore it, or delete it.") from None


def _fold(text: str) -> str:
    return " ".join(text.casefold().split())
