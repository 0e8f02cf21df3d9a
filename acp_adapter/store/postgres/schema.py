"""The PostgreSQL store's format. Step N takes it from format N to N + 1, and is never edited."""

from acp_adapter.store.base import lease_number
from acp_adapter.store.errors import newer_format
from acp_adapter.store.postgres.conninfo import Connection
from acp_adapter.store.records import FORMAT_VERSION

MIGRATIONS = [
    """
    CREATE TABLE acp_adapter_format (version integer NOT NULL);
    INSERT INTO acp_adapter_format VALUES (0);

    CREATE TABLE sessions (
        key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        id text COLLATE "C" NOT NULL UNIQUE,
        cwd text COLLATE "C" NOT NULL,
        created bigint NOT NULL,
        updated bigint NOT NULL,
        title text,
        listed integer NOT NULL DEFAULT 0,
        parent text,
        inherited bigint NOT NULL,
        cancelled_turn bigint NOT NULL DEFAULT 0
    );
    CREATE INDEX sessions_by_time ON sessions (updated, key) WHERE listed = 1;
    -- A whole path can be longer than an index entry may be.
    CREATE INDEX sessions_by_cwd ON sessions (right(cwd, 200), updated, key) WHERE listed = 1;

    CREATE TABLE events (
        session bigint NOT NULL REFERENCES sessions,
        seq bigint NOT NULL,
        run integer NOT NULL,
        time bigint NOT NULL,
        type text NOT NULL,
        body bytea NOT NULL,
        PRIMARY KEY (session, seq)
    );
    CREATE INDEX settled_events ON events (session, seq) WHERE type <> 'acp/update';

    CREATE TABLE checkpoints (
        session bigint NOT NULL REFERENCES sessions,
        key text NOT NULL,
        version bigint NOT NULL,
        seq bigint NOT NULL,
        state bytea NOT NULL,
        checksum bigint NOT NULL,
        PRIMARY KEY (session, key)
    );

    CREATE TABLE documents (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        session bigint NOT NULL REFERENCES sessions,
        seq bigint NOT NULL,
        trigrams tsvector NOT NULL
    );
    CREATE INDEX documents_by_session ON documents (session);
    CREATE INDEX search ON documents USING gin (trigrams);

    CREATE FUNCTION lock_space() RETURNS integer LANGUAGE sql STABLE
    AS $$ SELECT 'acp_adapter_format'::regclass::oid::integer $$;

    -- Be a log's only writer until the transaction ends, and learn its last seq.
    CREATE FUNCTION lock_log(log bigint) RETURNS bigint LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM pg_advisory_xact_lock(lock_space(), (log % 2147483648)::integer);
        RETURN coalesce((
            SELECT seq + greatest(run, 1) - 1 FROM events
            WHERE session = log ORDER BY seq DESC LIMIT 1
        ), -1);
    END $$;

    -- A log's watchers share this lock. Logs share a few, since the server has room for few.
    CREATE FUNCTION watch_lock(log bigint) RETURNS integer LANGUAGE sql IMMUTABLE
    AS $$ SELECT (-1 - log % 1024)::integer $$;

    -- A notification wakes every listener of the database, so none is sent without a watcher.
    CREATE FUNCTION announce(channel text, log bigint) RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
        IF NOT pg_try_advisory_xact_lock(lock_space(), watch_lock(log)) THEN
            PERFORM pg_notify(channel, '');
        END IF;
    END $$;

    CREATE PROCEDURE append_if_next(
        channel text, log bigint, seq bigint, run integer, at bigint, type text, body bytea,
        INOUT appended boolean
    ) LANGUAGE plpgsql AS $$
    BEGIN
        appended := lock_log(log) + 1 = seq;
        IF appended THEN
            INSERT INTO events SELECT log, seq, run, at, type, body FROM sessions WHERE key = log;
            appended := FOUND;
        END IF;
        COMMIT;
        IF appended THEN
            PERFORM announce(channel, log);
        END IF;
    END $$;
    """,
]

_MIGRATION_LOCK = lease_number("acp-adapter migration")


def prepare(connection: Connection) -> int:
    """Find or create the store. Gives a number that no other store of the database has."""
    number, version = _find(connection)
    if version < FORMAT_VERSION:
        # Locked outside the transaction, so that it begins with the catalog as a rival left it.
        connection.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        with connection.transaction():
            for step in MIGRATIONS[_find(connection)[1] :]:
                connection.execute(step)
            connection.execute("UPDATE acp_adapter_format SET version = %s", [FORMAT_VERSION])
        connection.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])
        number, _ = _find(connection)
    return number


def _find(connection: Connection) -> tuple[int, int]:
    # From here on, no table of an earlier schema on the path can stand in for one of ours.
    found = connection.execute(
        "SELECT oid, set_config('search_path', relnamespace::regnamespace::text, false)"
        " FROM pg_class WHERE oid = to_regclass('acp_adapter_format')"
    ).fetchone()
    if found is None:
        return 0, 0
    [(version,)] = connection.execute("SELECT max(version) FROM acp_adapter_format")
    if version > FORMAT_VERSION:
        raise newer_format(version, FORMAT_VERSION)
    return found[0], version
