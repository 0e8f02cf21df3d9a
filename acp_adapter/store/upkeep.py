"""Packing, and erasing what a killed process left, while this process has nothing else to do."""

import time
from collections import deque
from contextlib import suppress
from typing import NoReturn

import anyio

from acp_adapter.store.async_store import AsyncStore
from acp_adapter.store.base import Store
from acp_adapter.store.erasure import erase_hidden
from acp_adapter.store.errors import StoreError
from acp_adapter.store.packer import pack_next, sessions_with_loose_rows
from acp_adapter.store.summary import IDLE

_QUIET_SECONDS, _QUIET_SECONDS_IF_REMOTE = 0.2, 2
_LONGEST_DELAY_SECONDS = 30
_ABANDONED_MS = 3_600_000


class Upkeep:
    """None of it is needed to read or search a log, so it may stop at any point."""

    def __init__(self, store: AsyncStore) -> None:
        self._store = store
        self._due: deque[int] = deque()
        self._has_swept = False

    async def run(self) -> NoReturn:
        """Start it once the store is open."""
        store = await self._store.run(lambda store: store)
        put_off_since = time.monotonic()
        while True:
            await anyio.sleep(_QUIET_SECONDS_IF_REMOTE if store.is_remote else _QUIET_SECONDS)
            is_overdue = time.monotonic() - put_off_since > _LONGEST_DELAY_SECONDS
            if self._take_written(store) and not is_overdue:
                continue
            with suppress(StoreError):  # the next write meets it too, and says so
                await self._work(store, despite_writes=is_overdue)
            put_off_since = time.monotonic()

    def finish(self, store: Store, seconds: float) -> None:
        """Pack what this process wrote, as it ends. Blocks."""
        deadline = time.monotonic() + seconds
        self._take_written(store)
        with suppress(StoreError):
            while self._due and time.monotonic() < deadline:
                self._pack_next(store)

    async def _work(self, store: Store, despite_writes: bool) -> None:
        if not self._due:
            return
        # A server has few connections to spare, and its first one is off the event loop already.
        run = self._store.run if store.is_remote else self._store.run_in_background
        if not self._has_swept:
            self._has_swept = True
            await run(self._sweep)
        while self._due and (despite_writes or not store.written):
            await run(self._pack_next)

    def _take_written(self, store: Store) -> bool:
        is_busy = bool(store.written)
        while store.written:
            if (session := store.written.pop()) not in self._due:
                self._due.appendleft(session)
        return is_busy

    def _sweep(self, store: Store) -> None:
        erase_hidden(store)
        self._due.extend(set(sessions_with_loose_rows(store)) - set(self._due))

    def _pack_next(self, store: Store) -> None:
        session = self._due[0]
        # A running turn's last rows wait for the results that repeat them.
        is_running = store.execute(
            f"SELECT 1 FROM sessions WHERE key = ? AND questions <> {IDLE} AND updated > ?",
            (session, time.time_ns() // 1_000_000 - _ABANDONED_MS),
        )
        if not pack_next(store, session, only_full=bool(is_running)):
            self._due.remove(session)
            if not self._due:
                store.trim_files()
