"""A part's name says which rows it spans and what they cost, so that most parts never need opening."""

import re
from typing import NamedTuple

from judgeflow.store import Store

_NAME = re.compile(r"(\d+)-(\d+)-(\d+)-(\d+)-(\d+)-(\d+)\.parquet")


class Part(NamedTuple):
    first: int
    last: int
    rows: int
    judged: int
    nanodollars: int
    unique: int

    @property
    def cost(self) -> float:
        return self.nanodollars / 1e9

    def key(self, run_id: str) -> str:
        return f"runs/{run_id}/verdicts/{'-'.join(map(str, self))}.parquet"


def list_parts(store: Store, run_id: str) -> list[Part]:
    names = map(_NAME.fullmatch, store.names(f"runs/{run_id}/verdicts"))
    return sorted(Part(*map(int, name.groups())) for name in names if name)
