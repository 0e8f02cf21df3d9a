"""Where logs are kept: one interface, over SQLite or PostgreSQL."""

import os
import re
from pathlib import Path

from acp_adapter.store.base import Store
from acp_adapter.store.errors import StoreError
from acp_adapter.store.migration import migrate

STORE_VARIABLE = "ACP_ADAPTER_STORE"

# A mistyped URL must not become a directory, with a password for its name.
_MEANT_AS_URL = re.compile(r"://|^(?![/.~]).*(postgres\w*:|password\s*=|:.*@)", re.IGNORECASE)


def open_store(location: str | None = None, *, create: bool = True) -> Store:
    """Open the store that a directory or URL names, and upgrade it if it is of an older format.

    If there is none, it is made, or without `create` this raises `NoStore`.
    """
    store = _connect(location or os.environ.get(STORE_VARIABLE) or _default_directory(), create)
    try:
        migrate(store)
    except BaseException:
        store.close()
        raise
    return store


def _connect(location: str, create: bool) -> Store:
    if location.startswith(("postgresql://", "postgres://")):
        return _open_postgres(location, create)
    if _MEANT_AS_URL.search(os.path.splitdrive(location)[1]):
        raise StoreError(
            "A store is a directory, or a URL like postgresql://USER@HOST/DATABASE. "
            f"Correct --store, ${STORE_VARIABLE} or the config file."
        )
    from acp_adapter.store.sqlite import SqliteStore

    return SqliteStore(Path(location).expanduser(), create)


def _open_postgres(url: str, create: bool) -> Store:
    try:
        from acp_adapter.store.postgres.store import PostgresStore
    except ImportError as error:
        raise StoreError(
            "A PostgreSQL store needs the extra `postgres`. In acp-adapter's source folder, "
            "run: pip install '.[postgres]'. With pipx or uvx, add [postgres] to the path."
        ) from error
    return PostgresStore(url, create)


def _default_directory() -> str:
    from platformdirs import user_data_dir

    return user_data_dir("acp-adapter", appauthor=False)
