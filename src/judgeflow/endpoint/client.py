"""The SDK's clients, one for each endpoint, each holding only that endpoint's key."""

import atexit
import os
import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
import openai

from judgeflow import loop
from judgeflow.errors import InputError
from judgeflow.settings import OPENAI_KEY, OPENAI_URL, OWN_KEY, Endpoint

TIMEOUT = openai.Timeout(None, connect=15)
NO_KEY = "no-key-set"
# The SDK lets the last three through, as when a port answers with something other than HTTP.
CONNECTION_ERRORS = (openai.APIConnectionError, aiohttp.ClientError, OSError, UnicodeError)
_THIS_MACHINE = re.compile(r"localhost|127(\.\d+){3}|0\.0\.0\.0|::1")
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
            http_client=_http_client(endpoint.base_url),
        )
    return _clients[endpoint.base_url, key]


def proxy_for(url: str) -> str | None:
    """The proxy that the environment names for an address. This machine is always reached directly."""
    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or _THIS_MACHINE.fullmatch(parts.hostname or "") or proxy_bypass(parts.netloc):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    with suppress(ValueError):
        if (named := urlsplit(proxy)).scheme in ("http", "https") and named.hostname and named.port != 0:
            return proxy
    raise InputError(
        f"The proxy for {url} is not an HTTP proxy. Set {parts.scheme.upper()}_PROXY to an address such as "
        f"http://proxy:8080, or add {parts.hostname} to NO_PROXY."
    )


def _http_client(url: str) -> httpx2.AsyncClient:
    try:
        certificates = httpx2.create_ssl_context()
    except OSError as error:
        raise InputError(f"Cannot read the trusted certificates: {error}. Correct SSL_CERT_FILE.") from None
    return openai.DefaultAioHttpClient(
        limits=_NO_CONNECTION_LIMIT, follow_redirects=False, trust_env=False, verify=certificates, proxy=proxy_for(url)
    )


@atexit.register
def _close_clients() -> None:
    for client in _clients.values():
        loop.run(client.close())
