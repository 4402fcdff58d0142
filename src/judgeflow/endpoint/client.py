"""The SDK's clients, one for each endpoint, each holding only that endpoint's key."""

import atexit
import os
from typing import Any

import httpx2
import openai

from judgeflow import loop
from judgeflow.errors import InputError
from judgeflow.settings import OPENAI_KEY, OPENAI_URL, OWN_KEY, Endpoint

TIMEOUT = openai.Timeout(None, connect=15)
NO_KEY = "no-key-set"
# The limiter decides how many connections there are. Many servers drop one that idles for five seconds.
_NO_CONNECTION_LIMIT = httpx2.Limits(max_connections=0, keepalive_expiry=4)

_clients: dict[tuple[str, str], openai.AsyncOpenAI] = {}


class _OtherProvider(openai.AsyncOpenAI):
    """Leaves out the headers that the SDK fills from OPENAI_* variables, which may hold secrets."""

    @property
    def default_headers(self) -> dict[str, Any]:
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": self.user_agent}


def key_for(endpoint: Endpoint) -> str:
    variable = endpoint.api_key_env
    key = os.getenv(variable or "", "").strip()
    optional = variable in (None, OWN_KEY) or (variable == OPENAI_KEY and endpoint.base_url != OPENAI_URL)
    if not key and not optional:
        raise InputError(f"{variable} is not set. Set it to your key for {endpoint.base_url}.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no key has. Copy the key again.")
    # The SDK refuses an empty key, and local servers ignore any.
    return key or NO_KEY


def client_for(endpoint: Endpoint) -> openai.AsyncOpenAI:
    """Use it on the shared loop alone. Retries and timeouts are the caller's."""
    key = key_for(endpoint)
    if (endpoint.base_url, key) not in _clients:
        kind = openai.AsyncOpenAI if endpoint.api_key_env == OPENAI_KEY else _OtherProvider
        _clients[endpoint.base_url, key] = kind(
            api_key=key,
            base_url=endpoint.base_url,
            max_retries=0,
            timeout=TIMEOUT,
            http_client=openai.DefaultAioHttpClient(limits=_NO_CONNECTION_LIMIT, follow_redirects=False),
        )
    return _clients[endpoint.base_url, key]


@atexit.register
def _close_clients() -> None:
    for client in _clients.values():
        loop.run(client.close())
