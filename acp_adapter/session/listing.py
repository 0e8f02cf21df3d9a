"""Sessions as a list shows them, from the store's index. It opens no log."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from acp_adapter.session.repair import TURN_LEASE
from acp_adapter.store.base import PAGE_ROWS, Store
from acp_adapter.store.errors import StoreError
from acp_adapter.store.folders import folder_of
from acp_adapter.store.records import SessionInfo


def newest_first(
    store: Store, cwd: str | None, before: tuple[int, int] | None = None, page: int = PAGE_ROWS
) -> Iterator[SessionInfo]:
    folder = None if cwd is None else folder_of(cwd)
    while found := store.listed(page, cwd, before, folder):
        yield from found
        before = found[-1].updated, found[-1].key


def live_state(store: Store, info: SessionInfo) -> Literal["idle", "running", "waiting"]:
    """A turn whose process has died is open in the log until it is repaired, and waits for none."""
    with suppress(StoreError):  # a read-only store gives no leases
        if info.state != "idle" and not store.leased([f"{info.id}/{TURN_LEASE}"]):
            return "idle"
    return info.state
