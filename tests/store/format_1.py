"""A store of format 1, and a connection that uses it as that release did."""

from contextlib import closing, contextmanager
from pathlib import Path

import apsw
import psycopg

from acp_adapter.store import sqlite_schema
from acp_adapter.store.postgres import schema


@contextmanager
def old_connection(location):
    """Gives a function that runs SQL."""
    if "://" not in location:
        Path(location).mkdir(exist_ok=True)
        with closing(apsw.Connection(f"{location}/sessions.db")) as database:
            database.set_busy_timeout(60_000)
            yield lambda sql, *values: database.execute(sql, values).fetchall()
        return
    with psycopg.connect(location, autocommit=True) as connection:

        def execute(sql, *values):
            cursor = connection.execute(sql.replace("?", "%s") if values else sql, values or None)
            return cursor.fetchall() if cursor.description else []

        yield execute


def write_old_store(location, logs, cwd="/project", inherited=None):
    """`logs` has the rows of each session by its id, and `inherited` how many a fork began with."""
    with old_connection(location) as execute:
        if "://" in location:
            execute(f"{schema.MIGRATIONS[0]}; UPDATE acp_adapter_format SET version = 1")
        else:
            execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
            execute(sqlite_schema.MIGRATIONS[0])
            execute(f"PRAGMA application_id = {sqlite_schema.APPLICATION_ID}")
            execute("PRAGMA user_version = 1")
        execute("BEGIN")
        for id, rows in logs.items():
            [(key,)] = execute(
                "INSERT INTO sessions (id, cwd, created, updated, listed, inherited)"
                " VALUES (?, ?, 0, 1, 1, ?) RETURNING key",
                *(id, cwd, (inherited or {}).get(id, 0)),
            )
            for row in rows:
                execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", key, *row)
        execute("COMMIT")
