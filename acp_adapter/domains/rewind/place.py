"""Where a session's snapshots are, and their life as sessions are forked and deleted."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from acp_adapter.domains.rewind import repository as repositories
from acp_adapter.domains.rewind.git import SnapshotError
from acp_adapter.domains.rewind.repository import Repository, Snapshot, digest, locked
from acp_adapter.plugin import SessionView

PATIENCE_SECONDS = 20
_UPKEEP_SECONDS = 120


class Missing(SnapshotError):
    def __init__(self) -> None:
        super().__init__("The snapshots are not here: they stay with their machine and store.")


class Place:
    def __init__(self, session: SessionView) -> None:
        self.session_id = session.session_id
        self.folder = os.path.realpath(session.cwd)
        self.name = digest(self.folder)
        """Of the folder's repository."""
        self._store = session.store_directory
        self._root = _root(self._store)
        self.presence = _presence(self._store, self.session_id)
        self.journal = repositories.journal_file(self._root / self.name, self.session_id)

    def has_snapshots(self, name: str) -> bool:
        return (
            name.isalnum() and repositories.keep_file(self._root / name, self.session_id).exists()
        )

    def locked(self, seconds: float = PATIENCE_SECONDS) -> AbstractContextManager[Repository]:
        return locked(self._root / self.name, seconds)

    @contextmanager
    def holding(self, name: str, *objects: str) -> Iterator[Repository]:
        """The repository that a log names, if it keeps these objects for this session."""
        if not self.has_snapshots(name):
            raise Missing
        with locked(self._root / name, PATIENCE_SECONDS) as repository:
            if not repository.kept(self.session_id).issuperset(objects):
                raise Missing
            yield repository

    def take(self, repository: Repository, reread: frozenset[str] = frozenset()) -> Snapshot:
        """A store inside the folder is left out, or a rewind would rewind the log itself."""
        store, inside = Path(os.path.realpath(self._store)), []
        if store == Path(self.folder):
            raise SnapshotError("The session's folder is also the store.")
        if store.is_relative_to(self.folder):
            inside.append(str(store.relative_to(self.folder)))
        repository.keep(self.session_id)  # so that even a failed one goes with the session
        snapshot = repository.take(self.folder, inside, reread)
        repository.keep(self.session_id, snapshot)
        return snapshot


def objects_of(*snapshots: Snapshot) -> list[str]:
    return [name for snapshot in snapshots for name in (snapshot["tree"], snapshot["leftOut"])]


def share_with_copy(parent: SessionView, copy_id: str) -> None:
    for path in _root(parent.store_directory).glob("*"):
        if repositories.keep_file(path, parent.session_id).exists():
            with locked(path, _UPKEEP_SECONDS) as repository:
                repository.keep(copy_id, trees=repository.kept(parent.session_id))


def drop_deleted(store: Path, deleted: Callable[[list[str]], set[str]]) -> None:
    for path in _root(store).glob("*"):
        if ids := deleted([*repositories.sessions_of(path)]):
            with locked(path, _UPKEEP_SECONDS) as repository:
                repository.drop(ids)
            for id in ids:
                _presence(store, id).unlink(missing_ok=True)


def _root(store: Path) -> Path:
    return store / "snapshots"


def _presence(store: Path, session_id: str) -> Path:
    return _root(store) / "running" / digest(session_id)
