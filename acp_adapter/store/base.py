"""The store's interface, with the SQL that both databases share.

Calls block. Code on the event loop makes them through `AsyncStore`.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from hashlib import blake2b
from typing import Any, Protocol, cast

import anyio
import anyio.lowlevel

from acp_adapter.store.batches import Batch, batches
from acp_adapter.store.records import Checkpoint, SessionInfo
from acp_adapter.store.rows import Row
from acp_adapter.store.text import storable
from acp_projections.events import STREAM

SESSION_COLUMNS = ", ".join(f"sessions.{column}" for column in SessionInfo._fields)
ROW_COLUMNS = ", ".join(Row._fields)
TABLES_OF_A_SESSION = ("documents", "checkpoints", "events")
SETTLED = f"type <> '{STREAM}'"

# A read stops at whichever comes first, so neither a long log nor big events cost memory.
PAGE_ROWS = 256
PAGE_BYTES = 512 * 1024


class Lease(Protocol):
    """The sole right to a name among all of a store's processes. It ends with its holder."""

    @property
    def held(self) -> bool: ...

    def release(self) -> None: ...


def lease_number(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(errors="replace"), digest_size=8).digest()) >> 2


Runner = Callable[[Callable[[], Any]], Awaitable[Any]]
"""Makes a blocking call on the thread that may use the store."""


async def directly(call: Callable[[], Any]) -> Any:
    return call()


class Store(ABC):
    is_remote: bool
    """Whether any call may wait for a server, and not only for a lock."""

    @abstractmethod
    def fail_when_busy(self) -> None:
        """From now on, raise `StoreBusy` in place of waiting for another process's lock."""

    @abstractmethod
    def transaction(
        self, session: int | None = None, *, durable: bool = False
    ) -> AbstractContextManager[None]:
        """Be the session's only writer. A `durable` commit is synced. Nested ones join."""

    @abstractmethod
    def try_append(self, session: int, row: Row) -> bool:
        """Commit one row of the stream by itself. False if its seq is taken or the log is gone.

        The row must start right after what was once the log's last seq.
        """

    @abstractmethod
    def lease(self, name: str) -> Lease | None:
        """Take the lease, unless someone holds it, this process included."""

    @abstractmethod
    def watch(self, session: int) -> None:
        """Have `changed` report this session, until `unwatch`. It may report others too."""

    @abstractmethod
    def unwatch(self, session: int) -> None: ...

    async def changed(self, timeout: float, run: Runner = directly) -> set[int] | None:
        """Wait for others' commits. Gives the sessions touched, or None for possibly any."""
        deadline = anyio.current_time() + timeout
        while (touched := await run(self._take_changes)) == set():
            if (left := deadline - anyio.current_time()) <= 0:
                break
            await self._wait_for_changes(left)
        await anyio.lowlevel.checkpoint()
        return cast(set[int] | None, touched)

    @abstractmethod
    def _take_changes(self) -> set[int] | None:
        """What others have touched since the last call."""

    @abstractmethod
    async def _wait_for_changes(self, timeout: float) -> None:
        """Wait until it is worth asking again. This alone runs on the event loop's thread."""

    @abstractmethod
    def candidates(self, words: list[str], cwd: str | None) -> Iterator[tuple[SessionInfo, int]]:
        """Newest first, at least all events whose indexed text has every word or is unindexed."""

    @abstractmethod
    def damage(self) -> list[str]:
        """What the database's own checks find wrong."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Run SQL with `?` placeholders, and give its rows."""

    @abstractmethod
    def _page(
        self, session: int, first: int, last: int, settled: bool, backward: bool
    ) -> list[Row]:
        """The first page of the rows whose `seq` is in the range."""

    @abstractmethod
    def _insert(self, session: int, batch: Batch) -> None: ...

    def _in_directory(self, cwd: str) -> tuple[str, list[Any]]:
        """A condition on `sessions`, and its parameters."""
        return "cwd = ?", [storable(cwd)]

    def create(
        self, id: str, cwd: str, created: int, parent: str | None = None, inherited: int = 0
    ) -> SessionInfo:
        with self.transaction():
            [columns] = self._execute(
                "INSERT INTO sessions (id, cwd, created, updated, parent, inherited)"
                f" VALUES (?, ?, ?, ?, ?, ?) RETURNING {SESSION_COLUMNS}",
                (id, storable(cwd), created, created, parent, inherited),
            )
        return SessionInfo(*columns)

    def info(self, id: str) -> SessionInfo | None:
        return next(iter(self._sessions("id = ?", storable(id))), None)

    def with_prefix(self, prefix: str, limit: int) -> list[SessionInfo]:
        prefix = storable(prefix)
        return self._sessions(
            "substr(id, 1, ?) = ? ORDER BY id LIMIT ?", len(prefix), prefix, limit
        )

    def every_session(self) -> Iterator[SessionInfo]:
        after = 0
        while page := self._sessions("key > ? ORDER BY key LIMIT ?", after, PAGE_ROWS):
            yield from page
            after = page[-1].key

    def listed(
        self, limit: int, cwd: str | None = None, before: tuple[int, int] | None = None
    ) -> list[SessionInfo]:
        """Newest first. `before` is the `(updated, key)` of the last one already seen."""
        where, values = "listed = 1", list[Any]()
        if cwd is not None:
            condition, values = self._in_directory(cwd)
            where = f"{where} AND {condition}"
        if before is not None:
            where, values = f"{where} AND (updated, key) < (?, ?)", [*values, *before]
        return self._sessions(f"{where} ORDER BY updated DESC, key DESC LIMIT ?", *values, limit)

    def delete(self, session: int) -> None:
        with self.transaction(session, durable=True):
            for table in TABLES_OF_A_SESSION:
                self._execute(f"DELETE FROM {table} WHERE session = ?", (session,))
            self._execute("DELETE FROM sessions WHERE key = ?", (session,))

    def request_cancel(self, session: int, turn: int) -> None:
        with self.transaction(session):
            self._execute("UPDATE sessions SET cancelled_turn = ? WHERE key = ?", (turn, session))

    def last_seq(self, session: int) -> int:
        sql = "SELECT seq, run FROM events WHERE session = ? ORDER BY seq DESC LIMIT 1"
        return next((seq + (run or 1) - 1 for seq, run in self._execute(sql, (session,))), -1)

    def append(self, session: int, rows: Iterable[Row]) -> None:
        """Add rows, within a transaction, and keep the indexes in step."""
        for batch in batches(rows):
            self._insert(session, batch)

    def rows(
        self, session: int, first: int, last: int, *, settled: bool = False, backward: bool = False
    ) -> Iterator[Row]:
        """The events from `first` to `last`. With `settled`, the stream is not even read."""
        if first > last:
            return
        low, high = first if settled else self._row_holding(session, first), last
        while low <= high and (page := self._page(session, low, high, settled, backward)):
            yield from (row.within(first, last) for row in page if row.last >= first)
            low, high = (low, page[-1].seq - 1) if backward else (page[-1].last + 1, high)

    def rows_of_type(self, session: int, type: str, last: int) -> Iterator[Row]:
        """The settled events of one type up to `last`, oldest first."""
        sql = (
            f"SELECT seq FROM events WHERE session = ? AND {SETTLED} AND type = ? AND seq <= ?"
            " ORDER BY seq"
        )
        for (seq,) in self._execute(sql, (session, type, last)):
            yield from self.rows(session, seq, seq, settled=True)

    def checkpoints(self, session: int) -> list[Checkpoint]:
        sql = "SELECT key, version, seq, state, checksum FROM checkpoints WHERE session = ?"
        return [Checkpoint(*columns) for columns in self._execute(sql, (session,))]

    def save_checkpoints(self, session: int, checkpoints: Sequence[Checkpoint]) -> None:
        if not checkpoints:
            return
        with self.transaction(session):
            self._execute(
                "INSERT INTO checkpoints (session, key, version, seq, state, checksum) VALUES "
                + ", ".join(["(?, ?, ?, ?, ?, ?)"] * len(checkpoints))
                + " ON CONFLICT (session, key) DO UPDATE SET version = excluded.version,"
                " seq = excluded.seq, state = excluded.state, checksum = excluded.checksum",
                [value for checkpoint in checkpoints for value in (session, *checkpoint)],
            )

    def _row_holding(self, session: int, seq: int) -> int:
        sql = "SELECT seq FROM events WHERE session = ? AND seq <= ? ORDER BY seq DESC LIMIT 1"
        return next((start for (start,) in self._execute(sql, (session, seq))), seq)

    def _sessions(self, where: str, *values: Any) -> list[SessionInfo]:
        found = self._execute(f"SELECT {SESSION_COLUMNS} FROM sessions WHERE {where}", values)
        return [SessionInfo(*columns) for columns in found]
