"""The SQLite store's format. Step N takes a store from format N to N + 1, and is never edited."""

APPLICATION_ID = 0x41435041  # "ACPA"

MIGRATIONS = [
    """
    CREATE TABLE sessions (
        key INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        cwd TEXT NOT NULL,
        created INTEGER NOT NULL,
        updated INTEGER NOT NULL,
        title TEXT,
        listed INTEGER NOT NULL DEFAULT 0,
        parent TEXT,
        inherited INTEGER NOT NULL,
        cancelled_turn INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX sessions_by_time ON sessions (updated, key) WHERE listed = 1;
    CREATE INDEX sessions_by_cwd ON sessions (cwd, updated, key) WHERE listed = 1;

    CREATE TABLE events (
        session INTEGER NOT NULL REFERENCES sessions,
        seq INTEGER NOT NULL,
        run INTEGER NOT NULL,
        time INTEGER NOT NULL,
        type TEXT NOT NULL,
        body BLOB NOT NULL,
        PRIMARY KEY (session, seq)
    );
    CREATE INDEX settled_events ON events (session, seq) WHERE type <> 'acp/update';

    CREATE TABLE checkpoints (
        session INTEGER NOT NULL REFERENCES sessions,
        key TEXT NOT NULL,
        version INTEGER NOT NULL,
        seq INTEGER NOT NULL,
        state BLOB NOT NULL,
        checksum INTEGER NOT NULL,
        PRIMARY KEY (session, key)
    );

    CREATE TABLE documents (
        id INTEGER PRIMARY KEY,
        session INTEGER NOT NULL REFERENCES sessions,
        seq INTEGER NOT NULL
    );
    CREATE INDEX documents_by_session ON documents (session);
    CREATE VIRTUAL TABLE search USING fts5 (
        text, tokenize = 'trigram case_sensitive 1', detail = none,
        content = '', contentless_delete = 1
    );
    CREATE VIRTUAL TABLE search_terms USING fts5vocab (search, row);
    CREATE TRIGGER unindex AFTER DELETE ON documents BEGIN
        DELETE FROM search WHERE rowid = old.id;
    END;
    """,
    """
    ALTER TABLE sessions ADD agent TEXT;
    ALTER TABLE sessions ADD name TEXT;
    ALTER TABLE sessions ADD folder TEXT;
    ALTER TABLE sessions ADD questions INTEGER NOT NULL DEFAULT -1;
    ALTER TABLE sessions ADD additional_directories TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE sessions ADD extra TEXT NOT NULL DEFAULT '{}';
    ALTER TABLE sessions ADD stage INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX sessions_by_folder ON sessions (folder, updated, key) WHERE listed = 1;
    CREATE INDEX sessions_by_name ON sessions (name) WHERE name IS NOT NULL;
    CREATE INDEX hidden_sessions ON sessions (key) WHERE stage <> 0;
    CREATE TABLE deleted_sessions (id TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE agent_sessions (
        id TEXT, agent TEXT, machine TEXT, PRIMARY KEY (id, agent, machine)
    ) WITHOUT ROWID;

    ALTER TABLE events RENAME TO loose_rows;
    ALTER TABLE loose_rows ADD size INTEGER;
    ALTER TABLE loose_rows ADD checksum INTEGER;
    CREATE TABLE packs (id INTEGER PRIMARY KEY AUTOINCREMENT, settled BLOB NOT NULL, stream BLOB);
    CREATE TABLE links (
        session INTEGER NOT NULL REFERENCES sessions,
        seq INTEGER NOT NULL,
        run INTEGER NOT NULL,
        pack INTEGER NOT NULL REFERENCES packs,
        PRIMARY KEY (session, seq)
    ) WITHOUT ROWID;
    CREATE INDEX links_by_pack ON links (pack);
    CREATE TABLE unfinished_upgrade (bytes INTEGER);

    DROP TRIGGER unindex;
    DROP TABLE search_terms;
    DROP TABLE search;
    DROP TABLE documents;
    CREATE TABLE search_documents (
        id INTEGER PRIMARY KEY,
        pack INTEGER NOT NULL REFERENCES packs ON DELETE CASCADE,
        seq INTEGER NOT NULL,
        time INTEGER NOT NULL
    );
    CREATE INDEX documents_by_pack ON search_documents (pack);
    CREATE VIRTUAL TABLE search_index USING fts5 (
        text, tokenize = 'trigram case_sensitive 1', detail = none,
        content = '', contentless_delete = 1
    );
    -- It is merged in steps of our own, since its own can hold the write lock for a second.
    INSERT INTO search_index (search_index, rank) VALUES ('automerge', 0), ('deletemerge', 0);
    CREATE VIRTUAL TABLE search_vocabulary USING fts5vocab (search_index, row);
    CREATE TRIGGER unindex AFTER DELETE ON search_documents BEGIN
        DELETE FROM search_index WHERE rowid = old.id;
    END;

    -- A process of format 1 that is still running fails at these, with the missing table's name.
    CREATE VIEW events AS
        SELECT * FROM "events (a newer acp-adapter has upgraded the store: restart this one)";
    CREATE VIEW documents AS SELECT * FROM events;
    CREATE VIEW search AS SELECT * FROM events;
    CREATE VIEW search_terms AS SELECT * FROM events;
    """,
]
