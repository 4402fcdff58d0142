"""Which Prefect server a command should use, found without importing Prefect where that is possible."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from judgeflow.errors import InputError
from judgeflow.flows.server import server_home
from judgeflow.store import Store

SERVING_FILE = "serving"
HEALTH_SECONDS = 20


def configured_url() -> str | None:
    """The API that the user's environment, Prefect profile or Prefect settings file names."""
    if url := os.getenv("PREFECT_API_URL"):
        return url
    if not _settings_files_name_a_server():
        return None
    from prefect.settings import get_current_settings

    return get_current_settings().api.url or None


def _settings_files_name_a_server() -> bool:
    """A quick look that may say yes wrongly, never no; Prefect's own reading takes most of a second."""
    if os.getenv("PREFECT_PROFILES_PATH") or Path("prefect.toml").exists():
        return True
    profiles = Path(os.getenv("PREFECT_HOME") or "~/.prefect").expanduser() / "profiles.toml"
    for path, sign in (profiles, b"api_url"), (Path(".env"), b"prefect_"), (Path("pyproject.toml"), b"tool.prefect"):
        with suppress(OSError):
            if sign in path.read_bytes().lower():
                return True
    return False


def served_url(store: Store) -> str | None:
    """The API of a `judgeflow serve` that is running for this store. Its lock ends with its process."""
    with suppress(OSError), (server_home(store) / SERVING_FILE).open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read() or None
    return None


@contextmanager
def announced(store: Store, api_url: str) -> Iterator[None]:
    """Make `served_url` answer with this API."""
    home = server_home(store)
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    with (home / SERVING_FILE).open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(api_url)
        file.flush()
        yield


def require_reachable(api_url: str) -> None:
    """Ask once, with the user's credentials; Prefect's client would retry for a minute and then print a traceback."""
    import httpx
    from prefect.client.orchestration import get_client
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    try:
        with (
            temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}),
            get_client(sync_client=True, httpx_settings={"timeout": HEALTH_SECONDS}) as client,
        ):
            client.api_version()
    except (httpx.HTTPError, httpx.InvalidURL, RuntimeError, ValueError) as error:
        cause = str(error.__cause__ or error).partition("\n")[0] or type(error).__name__
        raise InputError(
            f"Cannot use the Prefect server at {api_url}: {cause}. Start it, or remove PREFECT_API_URL from your "
            "environment and Prefect profile, and judgeflow starts a server of its own."
        ) from None
