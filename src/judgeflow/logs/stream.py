"""A log stream or experiment in the store, and its totals. Light to import."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from pydantic import BaseModel

from judgeflow.errors import InputError, did_you_mean
from judgeflow.logs.options import DEFAULT, StreamOptions
from judgeflow.store import Store, key_part


class SpanCounts(BaseModel):
    """A model call that several nested spans describe is one `llm`; the spans around it are `other`."""

    llm: int = 0
    tool: int = 0
    retriever: int = 0
    other: int = 0


class Counts(BaseModel):
    traces: int = 0
    sessions: int = 0
    spans: SpanCounts = SpanCounts()


class Totals(Counts):
    records: int = 0
    latest: str | None = None


@dataclass(frozen=True)
class Stream:
    project: str
    name: str
    is_experiment: bool = False

    @classmethod
    def named(cls, options: StreamOptions) -> "Stream":
        return cls(options.project, options.experiment or options.stream or DEFAULT, bool(options.experiment))

    @property
    def kind(self) -> str:
        return "experiment" if self.is_experiment else "stream"

    @property
    def title(self) -> str:
        return f"the {self.kind} {self.project}/{self.name}"

    @property
    def place(self) -> dict[str, str]:
        """The options that name it."""
        return {"project": self.project, self.kind: self.name}

    def key(self, rest: str) -> str:
        return f"logs/{key_part(self.project)}/{self.kind}s/{key_part(self.name)}/{rest}"

    def parts(self, store: Store) -> list[str]:
        """A part's index is written after its spans, so a part that is listed is whole."""
        return store.names(self.key("index"))

    def totals(self, store: Store) -> Totals:
        return store.load_latest(self.key("totals"), Totals) or Totals()

    def save_totals(self, store: Store, totals: Totals) -> None:
        def fuller(saved: bytes | None) -> bytes:
            is_stale = saved and Totals.model_validate_json(saved).records > totals.records
            return saved if saved and is_stale else totals.model_dump_json().encode()

        store.add_version(self.key("totals"), fuller)


def list_streams(store: Store) -> Iterator[Stream]:
    for project in store.names("logs"):
        for is_experiment, folder in enumerate(("streams", "experiments")):
            for name in store.names(f"logs/{project}/{folder}"):
                yield Stream(unquote(project), unquote(name), bool(is_experiment))


def find_stream(store: Store, options: StreamOptions) -> Stream:
    """The stream that the options name, which must hold logs."""
    stream = Stream.named(options)
    if stream.parts(store):
        return stream
    others = list(list_streams(store))
    flags = [" ".join(f"--{flag} {name}" for flag, name in other.place.items()) for other in others[:10]]
    hint = did_you_mean(stream.name, {other.name for other in others} - {stream.name})
    remedy = f"There are logs in: {'; '.join(flags)}." if flags else "Add some with `judgeflow logs import FILE`."
    raise InputError(f"There are no logs in {stream.title}.{hint} {remedy}")
