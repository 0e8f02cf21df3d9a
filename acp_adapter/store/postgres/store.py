"""The shared store: writes, leases and announcements, all on one connection."""

import asyncio
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import anyio

from acp_adapter.store import base
from acp_adapter.store.base import Lease, Store
from acp_adapter.store.batches import Batch
from acp_adapter.store.errors import StoreError
from acp_adapter.store.postgres.connection import PostgresConnection
from acp_adapter.store.postgres.conninfo import conninfo_of
from acp_adapter.store.postgres.leases import AdvisoryLeases
from acp_adapter.store.postgres.trigrams import query_for, trigrams
from acp_adapter.store.records import SessionInfo
from acp_adapter.store.rows import Row
from acp_adapter.store.text import storable

_SHORT_LOCK_WAIT = "SET lock_timeout = '100ms'"
_REST_SECONDS = 0.002

_INSERT_BATCH = f"""
    WITH logged AS (
        INSERT INTO events (session, {base.ROW_COLUMNS}) SELECT %s, *
        FROM unnest(%b::bigint[], %b::integer[], %b::bigint[], %b::text[], %b::bytea[])
    ), indexed AS (
        INSERT INTO documents (session, seq, trigrams)
        SELECT %s, seq, array_to_tsvector(string_to_array(terms, ' '))
        FROM unnest(%t::bigint[], %t::text[]) AS texts (seq, terms)
    )
    UPDATE sessions SET
        updated = greatest(updated, %s), listed = listed | %s, title = coalesce(%s, title)
    WHERE key = %s AND %s
"""


@dataclass
class _Transaction:
    locked: set[int] = field(default_factory=set)
    last_seqs: dict[int, int] = field(default_factory=dict)
    """Of the locked logs. They come with the lock, which saves a round trip."""
    touched: set[int] = field(default_factory=set)


class PostgresStore(Store):
    is_remote = True

    def __init__(self, url: str) -> None:
        self._conninfo = conninfo_of(url)
        self._leases = AdvisoryLeases()
        self._open: _Transaction | None = None
        self._closed = False
        self._watched: set[int] = set()
        self._waits = True
        self._has_news = False
        self._on_news: Callable[[], object] = lambda: None
        self._woken_at = 0.0
        self._connection = self._reported_connection = PostgresConnection(
            self._conninfo, self._wake
        )

    def fail_when_busy(self) -> None:
        self._waits = False
        self._connected().script(_SHORT_LOCK_WAIT)

    @contextmanager
    def transaction(self, session: int | None = None, *, durable: bool = False) -> Iterator[None]:
        """Every commit is durable here: the server can crash while what it took is on show."""
        if self._open is not None:
            if session is not None and session not in self._open.locked:
                self._lock(self._open, session)
            yield
            return
        connection = self._connected()
        self._open = transaction = _Transaction()
        try:
            if session is None:
                connection.script("BEGIN")
            else:
                self._lock(transaction, session, "BEGIN")
            yield
            connection.commit(announcing=transaction.touched)
        finally:
            self._open = None
            connection.roll_back()
            self._leases.unlock_released()

    def _lock(self, transaction: _Transaction, session: int, *before: str) -> None:
        [(last_seq,)] = self._connection.script(*before, f"SELECT lock_log({session:d})")
        transaction.locked.add(session)
        transaction.last_seqs[session] = last_seq

    def last_seq(self, session: int) -> int:
        if self._open is not None and session in self._open.last_seqs:
            return self._open.last_seqs[session]
        return super().last_seq(session)

    def try_append(self, session: int, row: Row) -> bool:
        connection = self._connected()
        [(appended,)] = connection.execute(
            "CALL append_if_next(%s, %s, %s, %s, %s, %s, %s, NULL)",
            (connection.channel(session), session, *row),
        )
        return bool(appended)

    def delete(self, session: int) -> None:
        with self._changing(session):
            super().delete(session)

    def request_cancel(self, session: int, turn: int) -> None:
        with self._changing(session):
            super().request_cancel(session, turn)

    def lease(self, name: str) -> Lease | None:
        return self._leases.take(self._connected(), name)

    def watch(self, session: int) -> None:
        self._watched.add(session)
        self._wake()

    def unwatch(self, session: int) -> None:
        self._watched.discard(session)
        self._wake()

    def _take_changes(self) -> set[int] | None:
        self._has_news = False
        if self._connection.alive:
            with suppress(StoreError):  # if it is lost, the next line tries to connect again
                self._connection.receive()
        connection = self._connected()
        connection.listen(set(self._watched))
        heard, connection.heard = connection.heard, set()
        if connection is self._reported_connection:
            return heard
        self._reported_connection = connection
        return None

    async def _wait_for_changes(self, timeout: float) -> None:
        loop, news = asyncio.get_running_loop(), asyncio.Event()
        self._on_news = lambda: loop.call_soon_threadsafe(news.set)
        with ExitStack() as stack, suppress(OSError), anyio.move_on_after(timeout):
            stack.callback(setattr, self, "_on_news", lambda: None)
            # The replies to our own statements wake this too, so it rests in between.
            await anyio.sleep(max(0, self._woken_at + _REST_SECONDS - anyio.current_time()))
            if not self._has_news:
                # Another thread may find the connection dead, and libpq then closes its socket.
                stack.callback(os.close, socket := os.dup(self._connection.socket))
                loop.add_reader(socket, news.set)
                stack.callback(loop.remove_reader, socket)
                await news.wait()
        self._woken_at = anyio.current_time()

    def candidates(self, words: list[str], cwd: str | None) -> Iterator[tuple[SessionInfo, int]]:
        where, values = ("true", []) if cwd is None else self._in_directory(cwd)
        sql = (
            f"SELECT documents.id, seq, {base.SESSION_COLUMNS}"
            " FROM documents JOIN sessions ON sessions.key = documents.session"
            f" WHERE trigrams @@ %s::tsquery AND {where.replace('?', '%s')} AND documents.id < %s"
            f" ORDER BY documents.id DESC LIMIT {base.PAGE_ROWS}"
        )
        before = 2**62
        while True:
            with self.transaction():
                # The best plan depends on the words: sort a rare one's hits, scan for a common one.
                self._connection.script("SET LOCAL enable_sort = on")
                page = self._connection.execute(
                    sql, [query_for(words), *values, before], prepare=False
                )
            yield from ((SessionInfo(*columns), seq) for _, seq, *columns in page)
            if len(page) < base.PAGE_ROWS:
                return
            before = page[-1][0]

    def damage(self) -> list[str]:
        sql = "SELECT 1 FROM {} WHERE NOT EXISTS (SELECT FROM sessions s WHERE s.key = session)"
        return [
            f"{table} has rows that belong to no session"
            for table in base.TABLES_OF_A_SESSION
            if self._execute(f"{sql.format(table)} LIMIT 1")
        ]

    def close(self) -> None:
        self._closed = True
        self._connection.close()

    def _execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._connected().execute(sql.replace("?", "%s"), parameters)

    def _page(
        self, session: int, first: int, last: int, settled: bool, backward: bool
    ) -> list[Row]:
        order = f"ORDER BY seq {'DESC' if backward else ''}"
        # A long body's length is known without reading it, so only the page's own are fetched.
        sql = f"""
            SELECT {base.ROW_COLUMNS} FROM (
                SELECT *, sum(length(body)) OVER ({order} ROWS UNBOUNDED PRECEDING) AS size
                FROM events WHERE session = ? AND seq BETWEEN ? AND ?
                {f"AND {base.SETTLED}" if settled else ""} {order} LIMIT {base.PAGE_ROWS}
            ) AS page WHERE size - length(body) < {base.PAGE_BYTES} {order}
        """
        return list(map(Row._make, self._execute(sql, (session, first, last))))

    def _insert(self, session: int, batch: Batch) -> None:
        columns = map(list, zip(*batch.rows, strict=True))
        texts = list(batch.texts), list(map(trigrams, batch.texts.values()))
        summary = batch.updated or 0, batch.listed, batch.title, session, batch.updated is not None
        with self._changing(session):
            self._connection.execute(_INSERT_BATCH, (session, *columns, session, *texts, *summary))

    def _in_directory(self, cwd: str) -> tuple[str, list[Any]]:
        return "right(cwd, 200) = right(?, 200) AND cwd = ?", [storable(cwd)] * 2

    @contextmanager
    def _changing(self, session: int) -> Iterator[None]:
        with self.transaction(session):
            assert self._open is not None
            self._open.last_seqs.pop(session, None)
            self._open.touched.add(session)
            yield

    def _connected(self) -> PostgresConnection:
        if self._should_reconnect():
            self._connection = self._new_connection()
        return self._connection

    def _new_connection(self) -> PostgresConnection:
        connection = PostgresConnection(self._conninfo, self._wake)
        # Our keys would name other sessions.
        if connection.store_number != self._connection.store_number:
            connection.close()
            raise StoreError("The store was replaced while in use. Restart acp-adapter.")
        if not self._waits:
            connection.script(_SHORT_LOCK_WAIT)
        return connection

    def _should_reconnect(self) -> bool:
        if self._closed:
            raise StoreError("The store is closed.")
        return not self._connection.alive and self._open is None

    def _wake(self) -> None:
        self._has_news = True
        self._on_news()
