"""A project's defaults and named providers, from judgeflow.yaml in the current folder."""

import os
from pathlib import Path

from pydantic import Field

from judgeflow.errors import InputError, did_you_mean
from judgeflow.options import BaseUrl, JudgeOptions, Options
from judgeflow.yaml_files import checked, read_yaml

SETTINGS_FILE = Path("judgeflow.yaml")
OPENAI_URL = "https://api.openai.com/v1"
OPENAI_KEY = "OPENAI_API_KEY"
OWN_KEY = "JUDGEFLOW_API_KEY"


class Endpoint(Options):
    """An OpenAI-compatible address, and the one variable whose key may go to it."""

    base_url: BaseUrl
    """The address, usually ending in /v1."""
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """The name of the environment variable that holds the key."""
    concurrency: int | None = Field(default=None, ge=1)
    """The most requests in flight."""
    rpm: float | None = Field(default=None, gt=0)
    """The most requests a minute."""


class Price(Options):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(default=None, ge=0)


class Settings(Options):
    """The contents of judgeflow.yaml."""

    model: str | None = None
    """The judge model, where neither a flag nor the metric names one."""
    provider: str | None = None
    """The provider, where no flag names an endpoint."""
    concurrency: int | None = Field(default=None, ge=1)
    """The most requests in flight."""
    timeout: float | None = Field(default=None, gt=0)
    """Seconds to wait for one reply."""
    providers: dict[str, Endpoint] = {}
    """Endpoints by name."""
    prices: dict[str, Price] = {}
    """Prices by model, in place of the published ones."""
    max_cases_mb: float = Field(default=5, gt=0)
    """The largest file of agent cases, in MB."""
    thresholds: dict[str, str] = {}
    """For agent evaluations: the threshold of each metric, by name."""

    def endpoint(self, options: JudgeOptions) -> Endpoint:
        if options.base_url and options.provider:
            raise InputError("Give either --base-url or --provider, not both.")
        if options.base_url:
            chosen = Endpoint(base_url=options.base_url, api_key_env=OWN_KEY)
        elif name := options.provider or self.provider:
            if name not in self.providers:
                raise InputError(
                    f"No provider is named {name!r}.{did_you_mean(name, self.providers)} "
                    f"Add it under `providers:` in {SETTINGS_FILE}, with its base_url and api_key_env."
                )
            chosen = self.providers[name]
        else:
            address = os.getenv("OPENAI_BASE_URL") or OPENAI_URL
            chosen = checked(Endpoint, {"base_url": address, "api_key_env": OPENAI_KEY}, "OPENAI_BASE_URL")
        concurrency = options.concurrency or chosen.concurrency or self.concurrency
        return chosen.model_copy(update={"concurrency": concurrency, "rpm": options.rpm or chosen.rpm})


def load_settings() -> Settings:
    return checked(Settings, read_yaml(SETTINGS_FILE), str(SETTINGS_FILE)) if SETTINGS_FILE.exists() else Settings()
