"""Bring up all that `judgeflow serve` needs, in the order that fails soonest and waits least."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from judgeflow.errors import InputError
from judgeflow.flows.find_server import announced, configured_url, require_reachable, served_url
from judgeflow.flows.launch import connected, sigterm_unwinds
from judgeflow.flows.registry import import_quickly
from judgeflow.flows.server import ServerProcess, server_home
from judgeflow.regress.suite import load_suite
from judgeflow.store import Store

if TYPE_CHECKING:
    from judgeflow.flows.deployments import Suites

DEFAULT_PORT = 4200

log = logging.getLogger(__name__)


def serve_suites(
    paths: Sequence[str], store: Store, port: int | None, on_ready: Callable[[str, list[str], "Suites"], None]
) -> None:
    """Returns once it is stopped. `on_ready` gets the API's address, the deployments' names and the suites."""
    loaded = [load_suite(path) for path in dict.fromkeys(paths)]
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
        Serving(store, deployments, server).run(lambda: on_ready(api_url, names, tests))
