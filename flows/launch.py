"""Run a flow for a command or a Python call: find or start a Prefect server, import meanwhile, and keep quiet."""

import atexit
import inspect
import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NoReturn

from rich.live import Live
from rich.spinner import Spinner

from judgeflow.errors import CutShort, InputError
from judgeflow.flows.find_server import configured_url, require_reachable, served_url
from judgeflow.flows.registry import load_flow
from judgeflow.flows.server import LOOPBACK, ServerProcess, server_home
from judgeflow.progress import stderr
from judgeflow.store import Store
from judgeflow.yaml_files import checked

PREFECT_LOGGERS = ("prefect", "prefect._internal", "EventsWorker", "APILogWorker")
# Modules that are imported meanwhile must find the real streams, since their log handlers keep them.
SPINNER: dict[str, Any] = {"transient": True, "redirect_stdout": False, "redirect_stderr": False}

_embedded: dict[Path, ServerProcess] = {}
_embedded_lock = threading.Lock()


def run_flow(name: str, /, store: Store | str | os.PathLike[str] | None = None, **given: Any) -> Any:
    """Run a flow, and return its result or raise its error. Keywords are its parameters, or else its options."""
    store = store if isinstance(store, Store) else Store(store)
    with sigterm_unwinds(), ExitStack() as starting:
        api_url = configured_url() or served_url(store)
        embedded = None if api_url else _embedded_for(store)
        if stderr.is_terminal:
            starting.enter_context(Live(Spinner("dots", "Starting"), console=stderr, **SPINNER))
        flow = load_flow(name, to_run=True)
        parameters = _parameters(flow.fn, given)
        with connected(embedded.api_url if embedded else str(api_url)):
            if embedded:
                embedded.wait_until_ready()
            else:
                require_reachable(str(api_url))
            starting.close()
            try:
                return flow(store=store.url, **parameters)
            finally:
                _send_records()


def _parameters(function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    own, source = inspect.signature(function).parameters, function.__name__
    given = {key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in given.items()}
    parameters = {key: value for key, value in given.items() if key in own}
    if flags := {key: value for key, value in given.items() if key not in own}:
        if "options" not in own or "options" in parameters:
            raise InputError(f"{source}: unknown key {next(iter(flags))!r}. It takes {', '.join(own)}.")
        parameters["options"] = checked(own["options"].annotation, flags, source)
    return parameters


def start_server_early(store: Store) -> None:
    """For a command with slow work to do before it calls `run_flow`."""
    if not (configured_url() or served_url(store)):
        _embedded_for(store)


def stop_embedded_servers() -> None:
    """Runs at exit. A process that leaves through `os._exit` calls it first, so that nothing outlives it."""
    with _embedded_lock:
        while _embedded:
            _embedded.popitem()[1].stop()


atexit.register(stop_embedded_servers)


def _embedded_for(store: Store) -> ServerProcess:
    """One server lasts as long as the process, so a notebook pays for its start once."""
    home = server_home(store)
    with _embedded_lock:
        if home not in _embedded or not _embedded[home].running:
            _embedded[home] = ServerProcess(home)
        return _embedded[home]


@contextmanager
def connected(api_url: str) -> Iterator[None]:
    """Point Prefect at an API, here and in child processes, and keep its logs out of the terminal."""
    from prefect.settings import temporary_settings

    chosen: dict[Any, Any] = {"api.url": api_url, "server.ephemeral.enabled": False}
    variables = {"PREFECT_API_URL": api_url, "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}
    if f"//{LOOPBACK}:" in api_url:
        direct = ",".join(filter(None, [os.getenv("no_proxy") or os.getenv("NO_PROXY"), LOOPBACK]))
        variables |= {"no_proxy": direct, "NO_PROXY": direct}
    with _environment(variables), temporary_settings(chosen), _prefect_silenced():
        yield


@contextmanager
def sigterm_unwinds() -> Iterator[None]:
    """Make SIGTERM leave through `with` blocks as Ctrl-C does, and end as a run that was cut short."""

    class Terminated(BaseException):
        pass

    def terminate(*_: object) -> NoReturn:
        raise Terminated

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, terminate))
        try:
            yield
        except Terminated:
            raise CutShort("Stopped by SIGTERM. Run the same command again to continue.") from None


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name, value in variables.items() if os.environ.get(name) != value}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _prefect_silenced() -> Iterator[None]:
    """Prefect's logs still reach its API, for the UI. JUDGEFLOW_DEBUG lets them reach the terminal too."""
    names = () if os.getenv("JUDGEFLOW_DEBUG") else PREFECT_LOGGERS
    before = [(logger, logger.handlers, logger.propagate) for logger in map(logging.getLogger, names)]
    for logger, _, _ in before:
        logger.handlers, logger.propagate = [logging.NullHandler()], False
    try:
        yield
    finally:
        for logger, handlers, propagate in before:
            logger.handlers, logger.propagate = handlers, propagate


def _send_records() -> None:
    """Task records and logs leave from background threads."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    # Under a running event loop, as in a notebook, these would return coroutines.
    with ThreadPoolExecutor(2) as threads:
        threads.submit(EventsWorker.drain_all)
        threads.submit(APILogWorker.drain_all)
