"""judgeflow serve"""

import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from judgeflow.cli.common import Common, File, Flags, print_facts, print_json, say

if TYPE_CHECKING:
    from judgeflow.flows.deployments import Suites


def serve(
    *suites: File,
    port: Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=65535))] = None,
    common: Flags[Common] = Common(),
) -> None:
    """Start the Prefect server and UI, and run schedules and the model watch until stopped.

    Example: judgeflow serve nightly.yaml

    Args:
        suites: Suite files, each run on its schedule and when its model changes.
        port: The port of the UI and API, on loopback; 0 picks a free one. Default: 4200.
    """
    from judgeflow.flows.serve_start import serve_suites

    serve_suites(suites, common.open_store(), port, partial(_show, common))


def _show(common: Common, api_url: str, deployments: list[str], suites: "Suites") -> None:
    from prefect.settings import get_current_settings

    from judgeflow.regress.watch import watched_models

    ui = api_url.removesuffix("/api") if api_url.endswith("/api") else get_current_settings().ui_url
    if common.as_json:
        print_json({"ui": ui, "api": api_url, "deployments": deployments})
    else:
        lines = [("UI", ui), ("API", api_url), ("Deployments", str(len(deployments)))]
        for suite, tests in suites.items():
            settings = suite.settings
            when = [f"runs at {settings.schedule} ({settings.timezone})" if settings.schedule else "has no schedule"]
            if any(map(watched_models, tests)):
                when.append(f"its models are checked every {settings.watch_seconds:,} s")
            lines.append(("Suite", f"{suite.name} {'; '.join(when)}"))
        print_facts(lines)
        say("Serving. Press Ctrl-C to stop.")
    sys.stdout.flush()
