"""Show how far a long step has come, on standard error."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

LINE_EVERY_SECONDS = 10

log = logging.getLogger(__name__)
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False)
_bar_shown = threading.Lock()


@contextmanager
def progress(doing: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that adds finished items. A terminal gets a bar, anything else a line now and then."""
    if stderr.is_terminal and _bar_shown.acquire(blocking=False):
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
        try:
            with Progress(*columns, TimeRemainingColumn(), console=stderr, transient=True, refresh_per_second=4) as bar:
                task = bar.add_task(doing, total=total)
                yield lambda count: bar.advance(task, count)
        finally:
            _bar_shown.release()
        return

    done, last_line = 0, time.monotonic()

    def advance(count: int) -> None:
        nonlocal done, last_line
        done += count
        if time.monotonic() - last_line >= LINE_EVERY_SECONDS:
            last_line = time.monotonic()
            log.info("%s: %s%s", doing, f"{done:,}", f" of {total:,}" if total else "")

    yield advance
