"""judgeflow serve"""

import logging
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from judgeflow.cli.common import Common, File, Flags, print_facts, print_json, say
from judgeflow.errors import InputError

if TYPE_CHECKING:
    from judgeflow.flows.deployments import Suites

DEFAULT_PORT = 4200

log = logging.getLogger(__name__)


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
    from judgeflow.flows.find_server import announced, configured_url, require_reachable, served_url
    from judgeflow.flows.launch import connected, sigterm_unwinds
    from judgeflow.flows.registry import import_quickly
    from judgeflow.flows.server import ServerProcess, server_home
    from judgeflow.regress.suite import load_suite

    store, loaded = common.open_store(), [load_suite(path) for path in dict.fromkeys(suites)]
    if running := served_url(store):
        raise InputError(f"judgeflow serve is already running for {store.url}, at {running}. Stop that one first.")
    with ExitStack() as stack:
        stack.enter_context(sigterm_unwinds())
        server = None
        if not (api_url := configured_url()):
            server = ServerProcess(server_home(store), port=DEFAULT_PORT if port is None else port, full=True)
            stack.callback(server.stop)
            api_url = server.api_url
        elif port is not None:
            raise InputError(f"Prefect is set up to use {api_url}, so no server is started. Leave out --port.")
        log.info("Starting, and checking the suites." if loaded else "Starting.")
        import_quickly(["judgeflow.flows.serve", "judgeflow.validate.dataset"])

        from judgeflow.flows.deployments import deployments_for
        from judgeflow.flows.serve import Serving
        from judgeflow.regress.prepare import checked_suites
        from judgeflow.tasks.notification_blocks import load_block

        tests = checked_suites(loaded, store)
        deployments = deployments_for(tests, store)
        stack.enter_context(connected(api_url))
        server.wait_until_ready() if server else require_reachable(api_url)
        stack.enter_context(announced(store, api_url))
        for block in filter(None, (suite.settings.notify.block for suite in loaded)):
            try:
                load_block(block)
            except InputError as error:
                # Not a refusal: the block is made in the UI that this command starts.
                log.warning("%s", error)
        names = sorted(deployment.full_name for deployment in deployments)
        Serving(store, deployments, server).run(lambda: _show(api_url, names, tests, common))


def _show(api_url: str, deployments: list[str], suites: "Suites", common: Common) -> None:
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
