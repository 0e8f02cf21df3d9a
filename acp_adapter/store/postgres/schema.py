"""The PostgreSQL store's format. Step N takes it from format N to N + 1, and is never edited."""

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
    """
    ALTER TABLE sessions
        ADD agent text,
        ADD name text,
        ADD folder text,
        ADD questions integer NOT NULL DEFAULT -1,
        ADD additional_directories text NOT NULL DEFAULT '[]',
        ADD extra text NOT NULL DEFAULT '{}',
        ADD stage integer NOT NULL DEFAULT 0;
    CREATE INDEX sessions_by_folder ON sessions (folder, updated, key) WHERE listed = 1;
    CREATE INDEX hidden_sessions ON sessions (key) WHERE stage <> 0;
    CREATE TABLE deleted_sessions (id text COLLATE "C" PRIMARY KEY);
    CREATE TABLE agent_sessions (
        id text COLLATE "C" NOT NULL, agent text NOT NULL, machine text NOT NULL
    );
    -- These can be longer than an entry of a B-tree may be.
    CREATE INDEX sessions_by_name ON sessions USING hash (name);
    CREATE INDEX agent_sessions_by_id ON agent_sessions USING hash (id);

    -- Long values come compressed.
    ALTER TABLE events RENAME TO loose_rows;
    ALTER TABLE loose_rows ADD size bigint, ADD checksum bigint,
        ALTER body SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);
    CREATE TABLE packs (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, settled bytea NOT NULL, stream bytea
    );
    ALTER TABLE packs ALTER settled SET STORAGE EXTERNAL, ALTER stream SET STORAGE EXTERNAL;
    CREATE TABLE links (
        session bigint NOT NULL REFERENCES sessions,
        seq bigint NOT NULL,
        run integer NOT NULL,
        pack bigint NOT NULL REFERENCES packs,
        PRIMARY KEY (session, seq)
    );
    CREATE INDEX links_by_pack ON links (pack);
    CREATE TABLE unfinished_upgrade (bytes bigint);

    DROP TABLE documents;
    CREATE TABLE search_documents (
        pack bigint NOT NULL REFERENCES packs ON DELETE CASCADE,
        seq bigint NOT NULL,
        time bigint NOT NULL,
        grams smallint[] NOT NULL
    );
    CREATE INDEX documents_by_pack ON search_documents (pack);
    CREATE INDEX search_index ON search_documents USING gin (grams)
        WITH (gin_pending_list_limit = 256);

    -- Be a log's only writer until the transaction ends, and learn its last seq.
    CREATE FUNCTION lock_session(log bigint) RETURNS bigint LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM pg_advisory_xact_lock(lock_space(), (log % 2147483648)::integer);
        RETURN coalesce((
            SELECT coalesce(
                (SELECT seq + greatest(run, 1) FROM loose_rows
                 WHERE session = log ORDER BY seq DESC LIMIT 1),
                (SELECT seq + run FROM links WHERE session = log ORDER BY seq DESC LIMIT 1)
            ) FROM sessions WHERE key = log AND stage <> 2
        ), 0) - 1;
    END $$;

    CREATE PROCEDURE append_row(
        channel text, log bigint, seq bigint, run integer, at bigint, type text, body bytea,
        size bigint, checksum bigint, INOUT appended boolean
    ) LANGUAGE plpgsql AS $$
    BEGIN
        appended := lock_session(log) + 1 = seq;
        IF appended THEN
            INSERT INTO loose_rows SELECT log, seq, run, at, type, body, size, checksum
            FROM sessions WHERE key = log AND stage <> 2;
            appended := FOUND;
        END IF;
        COMMIT;
        IF appended THEN
            PERFORM announce(channel, log);
        END IF;
    END $$;

    -- A process of format 1 that is still running fails at these views, as does its `lock_log`.
    CREATE FUNCTION refuse_format_1() RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
    BEGIN
        RAISE 'a newer acp-adapter has upgraded the store: restart this one';
    END $$;
    CREATE VIEW events AS
        SELECT session, seq, run, time, type, body FROM loose_rows WHERE refuse_format_1();
    CREATE VIEW documents AS SELECT pack AS id, pack AS session, seq, ''::tsvector AS trigrams
        FROM search_documents WHERE refuse_format_1();
    """,
]
