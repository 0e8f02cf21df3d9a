"""Leases as locks on single bytes of one file. The kernel frees them when their process dies."""

import os
import threading
from pathlib import Path

from acp_adapter import system
from acp_adapter.store.database import lease_number
from acp_adapter.store.errors import StoreError

# Locks belong to the process, and closing any descriptor of a file frees all of them. So each
# file is opened once, however many connections the process has to its store.
_files: dict[str, "_LockFile"] = {}
_guard = threading.RLock()


class _LockFile:
    def __init__(self, path: str) -> None:
        self.fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self.users: set[FileLeases] = set()
        self.held: dict[int, FileLease] = {}


class FileLeases:
    """Those of one connection."""

    def __init__(self, path: Path) -> None:
        self._path = os.path.realpath(path)

    def take(self, name: str) -> "FileLease | None":
        offset = lease_number(name)
        with _guard:
            file = self._file()
            if offset in file.held:  # a process never conflicts with its own lock
                return None
            try:
                if not system.lock_byte(file.fd, offset):
                    return None
            except OSError as error:
                raise self._unusable(error) from error
            lease = file.held[offset] = FileLease(self, file, offset)
            return lease

    def is_taken(self, name: str) -> bool:
        with _guard:
            if (lease := self.take(name)) is not None:
                lease.release()
            return lease is None

    def close(self) -> None:
        with _guard:
            if (file := _files.get(self._path)) is None:
                return
            for lease in [lease for lease in file.held.values() if lease.owner is self]:
                lease.release()
            file.users.discard(self)
            if not file.users:
                os.close(_files.pop(self._path).fd)

    def _file(self) -> _LockFile:
        if self._path not in _files:
            try:
                _files[self._path] = _LockFile(self._path)
            except OSError as error:
                raise self._unusable(error) from error
        _files[self._path].users.add(self)
        return _files[self._path]

    def _unusable(self, error: OSError) -> StoreError:
        return StoreError(
            f"The store cannot be written: {self._path}: {error.strerror}. "
            "If it is read-only, make it writable, and try again."
        )


class FileLease:
    def __init__(self, owner: FileLeases, file: _LockFile, offset: int) -> None:
        self.owner = owner
        self.held = True
        self._file = file
        self._offset = offset

    def release(self) -> None:
        with _guard:
            if self.held:
                self.held = False
                del self._file.held[self._offset]
                system.unlock_byte(self._file.fd, self._offset)
