"""Keep a page that is made from finished runs."""

import logging
from collections.abc import Callable

from judgeflow.errors import StoreError
from judgeflow.store import Store

log = logging.getLogger(__name__)


def save_page(store: Store, key: str, make: Callable[[], bytes]) -> str | None:
    """The page's address. Someone who may only read the store still gets their answer, without the page."""
    try:
        if not store.exists(key):
            store.write(key, make())
    except StoreError as error:
        log.warning("The report was not saved. %s", error)
        return None
    return store.address(key)
