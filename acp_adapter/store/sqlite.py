"""The default store: one SQLite database in WAL mode, shared by every window of a machine."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import anyio
import apsw

from acp_adapter.store import base
from acp_adapter.store.base import Lease, Runner, Store, directly
from acp_adapter.store.batches import Batch
from acp_adapter.store.errors import StoreError
from acp_adapter.store.file_leases import FileLeases
from acp_adapter.store.records import SessionInfo
from acp_adapter.store.rows import Row
from acp_adapter.store.sqlite_connection import open_database, translated
from acp_adapter.store.text import UNINDEXED, storable

DATABASE_NAME = "sessions.db"

# SQLite cannot announce a commit, so watchers ask: often after a change, then ever less often.
_FASTEST_POLL, _SLOWEST_POLL = 0.002, 0.05
_MOST_TERMS = 200

_INSERT_ROW = f"INSERT INTO events (session, {base.ROW_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)"
# A body that was edited with SQL's string functions has become text.
_READ_COLUMNS = base.ROW_COLUMNS.replace("body", "CAST(body AS BLOB)")

# SQLite's tokenizer reads these two as U+FFFD.
_AS_TOKENIZED = str.maketrans("\ufffe\uffff", "\ufffd\ufffd")


class SqliteStore(Store):
    is_remote = False

    def __init__(self, directory: Path) -> None:
        self._path = directory.absolute() / DATABASE_NAME
        self._leases = FileLeases(self._path.with_name("leases"))
        self._poll = _SLOWEST_POLL
        self._waits = True
        self._connection: apsw.Connection | None = open_database(self._path)
        self._refused_as_read_only = False
        self._data_version = self._execute("PRAGMA data_version")

    @property
    def _db(self) -> apsw.Connection:
        if self._connection is None:
            self._connection = open_database(self._path)
            self._refused_as_read_only = False
            self._data_version = []  # each connection counts for itself
            if not self._waits:
                self.fail_when_busy()
        return self._connection

    def fail_when_busy(self) -> None:
        self._waits = False
        self._db.set_busy_handler(None)

    @contextmanager
    def transaction(self, session: int | None = None, *, durable: bool = False) -> Iterator[None]:
        if self._db.in_transaction:
            yield
            return
        if self._refused_as_read_only or self._db.readonly("main"):
            # Files that were opened read-only stay so, whatever has become of their modes.
            self._db.close()
            self._connection = None
        db = self._db
        try:
            if durable:
                self._execute("PRAGMA synchronous = FULL")
            self._execute("BEGIN IMMEDIATE")
            yield
            self._execute("COMMIT")
        finally:
            if db.in_transaction:
                self._execute("ROLLBACK")
            if durable:
                self._execute("PRAGMA synchronous = NORMAL")

    def try_append(self, session: int, row: Row) -> bool:
        try:
            self._db.execute(_INSERT_ROW, (session, *row))
        except apsw.ConstraintError:
            return False
        except apsw.Error as error:
            raise self._translated(error) from error
        return True

    def lease(self, name: str) -> Lease | None:
        return self._leases.take(name)

    def watch(self, session: int) -> None:
        """One poll serves every session."""

    def unwatch(self, session: int) -> None:
        pass

    def _take_changes(self) -> set[int] | None:
        version = self._execute("PRAGMA data_version")
        if version == self._data_version:
            self._poll = min(self._poll * 1.25, _SLOWEST_POLL)
            return set()
        self._data_version, self._poll = version, _FASTEST_POLL
        return None

    async def changed(self, timeout: float, run: Runner = directly) -> set[int] | None:
        await self._wait_for_changes(timeout)  # or a flood elsewhere would keep this one spinning
        return await super().changed(timeout, run)

    async def _wait_for_changes(self, timeout: float) -> None:
        await anyio.sleep(min(self._poll, timeout))

    def candidates(self, words: list[str], cwd: str | None) -> Iterator[tuple[SessionInfo, int]]:
        query = " AND ".join(filter(None, map(self._word_query, words)))
        source, order, where, values = "documents", "documents.id", "", list[Any]()
        if query:
            source, order = "search JOIN documents ON documents.id = search.rowid", "search.rowid"
            where, values = "search MATCH ? AND ", [f"({query}) OR {_quoted(UNINDEXED)}"]
        if cwd is not None:
            where, values = f"{where}cwd = ? AND ", [*values, storable(cwd)]
        sql = (
            f"SELECT {order}, seq, {base.SESSION_COLUMNS} FROM {source}"
            " CROSS JOIN sessions ON sessions.key = documents.session"
            f" WHERE {where}{order} < ? ORDER BY {order} DESC LIMIT {base.PAGE_ROWS}"
        )
        before = 2**62
        while page := self._execute(sql, [*values, before]):
            yield from ((SessionInfo(*columns), seq) for _, seq, *columns in page)
            before = page[-1][0]

    def _word_query(self, word: str) -> str:
        """The trigrams that an event with this word must have; nothing if too many would do."""
        word = word.translate(_AS_TOKENIZED)
        if len(word) >= 3:
            return " AND ".join({_quoted(word[at : at + 3]) for at in range(len(word) - 2)})
        sql = "SELECT term FROM search_terms WHERE term >= ? AND term <= ? LIMIT ?"
        terms = self._execute(sql, (word, word + "\U0010ffff" * 2, _MOST_TERMS))
        if len(terms) == _MOST_TERMS:
            return ""
        return f"({' OR '.join(_quoted(term) for (term,) in terms) or _quoted(UNINDEXED)})"

    def damage(self) -> list[str]:
        found = [line for (line,) in self._execute("PRAGMA integrity_check") if line != "ok"]
        orphans = self._execute('SELECT DISTINCT "table" FROM pragma_foreign_key_check')
        return [*found, *(f"{table} has rows that belong to no session" for (table,) in orphans)]

    def close(self) -> None:
        self._leases.close()
        if self._connection is not None:
            self._connection.close()

    def _execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._db.execute(sql, parameters).fetchall()
        except (apsw.Error, OverflowError) as error:
            raise self._translated(error) from error

    def _page(
        self, session: int, first: int, last: int, settled: bool, backward: bool
    ) -> list[Row]:
        source = f"INDEXED BY settled_events WHERE {base.SETTLED} AND" if settled else "WHERE"
        sql = (
            f"SELECT {_READ_COLUMNS} FROM events {source} session = ? AND seq BETWEEN ? AND ?"
            f" ORDER BY seq {'DESC' if backward else ''} LIMIT {base.PAGE_ROWS}"
        )
        page, size = [], 0
        try:
            with closing(self._db.execute(sql, (session, first, last))) as cursor:
                for columns in cursor:
                    page.append(Row._make(columns))
                    size += len(page[-1].body)
                    if size >= base.PAGE_BYTES:
                        break
        except (apsw.Error, OverflowError) as error:
            raise self._translated(error) from error
        return page

    def _insert(self, session: int, batch: Batch) -> None:
        for row in batch.rows:
            self._execute(_INSERT_ROW, (session, *row))
        for seq, text in batch.texts.items():
            self._execute("INSERT INTO documents (session, seq) VALUES (?, ?)", (session, seq))
            # The padding makes the last two characters each the start of a trigram.
            sql = "INSERT INTO search (rowid, text) VALUES (last_insert_rowid(), ?)"
            self._execute(sql, (f"{text}  ",))
        if batch.updated is not None:
            self._execute(
                "UPDATE sessions SET updated = max(updated, ?), listed = listed | ?,"
                " title = coalesce(?, title) WHERE key = ?",
                (batch.updated, batch.listed, batch.title, session),
            )

    def _translated(self, error: Exception) -> StoreError:
        self._refused_as_read_only |= isinstance(error, apsw.ReadOnlyError)
        return translated(error, self._path)


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'
