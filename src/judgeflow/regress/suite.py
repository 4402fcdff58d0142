"""A suite file: the tests to rerun, when, and whom to tell."""

import os
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator, model_validator

from judgeflow.agent.options import AgentOptions
from judgeflow.errors import InputError
from judgeflow.logs.options import LogsTestOptions, Selection
from judgeflow.options import DatasetTestOptions, Options
from judgeflow.yaml_files import checked, read_yaml

MAX_TESTS = 500
SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


class MetricEntry(Options):
    metric: str = Field(min_length=1)
    """A metric file, a saved metric or a preset."""
    name: str | None = Field(default=None, min_length=1, max_length=80)
    """What the test and its baseline are called; the metric's name when unset."""


class DatasetEntry(DatasetTestOptions, MetricEntry):
    """An entry that does what `judgeflow test` does."""

    dataset: str = Field(min_length=1)
    """A file, a URL or a saved dataset."""
    baseline: str | None = None
    """An exported baseline, used in place of the store's."""


class LogsEntry(LogsTestOptions, MetricEntry):
    """An entry that does what `judgeflow logs test` does."""


class AgentEntry(AgentOptions):
    """An entry that does what `judgeflow agent run` does."""

    cases: str | None = None
    """A file of cases; the stored selection when unset."""
    confirm: bool = False
    """Confirm a drop by calling the agent again, although its calls may have effects."""
    baseline: str | None = None
    """An exported baseline, used in place of the store's."""


Entry = DatasetEntry | LogsEntry | AgentEntry


class Notify(Options):
    """Where a new regression or error is announced."""

    webhook: str | None = None
    """An address that receives a JSON POST."""
    webhook_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """The environment variable that holds such an address, if it is a secret."""
    block: str | None = Field(default=None, pattern=r"^[a-z0-9-]+/[a-z0-9-]+$")
    """A Prefect notification block, as TYPE/NAME."""

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if self.webhook is not None and (self.webhook_env or not is_web_address(self.webhook)):
            raise ValueError("Give either webhook, as a full address, or webhook_env.")
        return self


class SuiteFile(Options):
    """The top-level keys of a suite."""

    name: str = Field(min_length=1, max_length=80, pattern=r"^[^/%&<>\x00-\x1f]+$")
    """Defaults to the file's name."""
    schedule: str | None = None
    """A cron line, for `judgeflow serve`."""
    timezone: str = "UTC"
    """The time zone of the schedule."""
    watch_seconds: int = Field(default=900, ge=0)
    """How often `judgeflow serve` looks for a changed model; 0 turns the watch off."""
    canaries: int = Field(default=24, ge=4, le=1000)
    """How many rows of each test the watch asks about."""
    notify: Notify = Notify()
    tests: list[dict[str, Any]] = Field(min_length=1, max_length=MAX_TESTS)

    @field_validator("schedule")
    @classmethod
    def _cron(cls, line: str | None) -> str | None:
        if line is None:
            return None
        line = " ".join(SHORTHANDS.get(line.strip().lower(), line).split())
        try:
            if len(line.split()) != 5:
                raise CronSimError("it needs five fields")
            next(CronSim(line, datetime.now(UTC)))
        except (CronSimError, StopIteration) as error:
            raise ValueError(
                f"{line[:60]!r} is not a cron line ({str(error).lower() or 'it never fires'}). "
                'Write minute, hour, day, month and weekday, such as "0 3 * * *" for 03:00 each night.'
            ) from None
        return line

    @field_validator("timezone")
    @classmethod
    def _zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name[:60]!r} is not a time zone. Write one such as Europe/Paris or UTC.") from None
        return name

    @field_validator("notify", mode="wrap")
    @classmethod
    def _without_quoting(cls, notify: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        """Pydantic's messages repeat what was written, and a webhook's address is often its secret."""
        if isinstance(notify, str):
            notify = {"webhook" if "://" in notify else "block": notify}
        try:
            return validate({} if notify is None else notify)
        except ValidationError:
            raise ValueError(
                "Give either `webhook` (a full https:// address) or `webhook_env` (the name of the variable that "
                "holds one), or `block` (TYPE/NAME, such as slack-webhook/alerts), which may go with either."
            ) from None


class Suite:
    """A suite whose keys are all valid. Its files have not been opened; `regress.prepare` does that."""

    def __init__(self, path: Path, settings: SuiteFile, entries: list[Entry]) -> None:
        self.path, self.settings, self.entries = path, settings, entries
        self.name, self.folder = settings.name, path.parent


def load_suite(path: str | Path) -> Suite:
    """Read a suite, or raise all of its problems at once."""
    file = Path(path).expanduser()
    keys = {"name": file.stem[:80], **_with_underscores(read_yaml(file))}
    if "tests" not in keys and "output" in keys:
        raise InputError(f"{path} is a metric, not a suite. A suite lists `tests`; `judgeflow init` writes one.")
    problems, entries = [], []
    try:
        settings = checked(SuiteFile, keys, str(path))
    except InputError as error:
        problems.append(str(error))
    listed = keys.get("tests")
    for number, entry in enumerate(listed[:MAX_TESTS] if isinstance(listed, list) else [], 1):
        try:
            if isinstance(entry, dict):
                entries.append(_entry(_with_underscores(entry), f"{path}, test {number}"))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    return Suite(Path(os.path.abspath(file)), settings, entries)


def name_and_notify(path: str) -> tuple[str, Notify]:
    """As much as can be read of a suite that does not load, so that somebody hears of it."""
    name = Path(path).stem[:80]
    try:
        keys = {key: value for key, value in read_yaml(Path(path).expanduser()).items() if key in ("name", "notify")}
        settings = checked(SuiteFile, {"name": name, **keys, "tests": [{}]}, path)
    except InputError:
        return name, Notify()
    return settings.name, settings.notify


def repeated(names: list[str]) -> list[str]:
    """Names that differ only by case would share a folder on some disks."""
    counts = Counter(name.casefold() for name in names)
    return list(dict.fromkeys(name for name in names if counts[name.casefold()] > 1))


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


def _entry(keys: dict[str, Any], source: str) -> Entry:
    if keys.keys() & {"agent", "agent_url", "answers", "cases"}:
        return checked(AgentEntry, keys, source)
    if "dataset" not in keys and keys.keys() & Selection.model_fields.keys():
        return checked(LogsEntry, keys, source)
    return checked(DatasetEntry, keys, source)


def _with_underscores(keys: Mapping[str, Any]) -> dict[str, Any]:
    """People copy `min-score` from the flag. A key that is there in both spellings stays, and is refused."""
    return {key if (plain := str(key).replace("-", "_")) in keys else plain: value for key, value in keys.items()}
