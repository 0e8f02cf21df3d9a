"""The only code that writes to the user's folder. It follows no link, at any level of a path."""

import os
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha1

from acp_adapter.domains.rewind import posix
from acp_adapter.domains.rewind.git import SnapshotError
from acp_adapter.domains.rewind.repository import Change, Entry, Repository
from acp_adapter.domains.rewind.work_tree import LARGEST_FILE, parents, shown

_FILE, _EXECUTABLE, _LINK = "100644", "100755", "120000"
_UNRECORDABLE = Entry("", "")
_NO_LINK = os.O_RDONLY | posix.O_NOFOLLOW | posix.O_NONBLOCK


class Files:
    def __init__(self, folder: str, draft: str, lasting: Collection[str]) -> None:
        """A file is written as `draft` beside its place. `lasting` directories stay, if empty."""
        self._folder = folder
        self._draft = draft
        self._lasting = lasting

    def is_obstructed(self, path: str, removed: Collection[str]) -> bool:
        """Whether writing the path would cost anything but the files that are `removed` first."""
        for parent in reversed([*parents(path)]):
            full = f"{self._folder}/{parent}"
            if os.path.islink(full) or not os.path.isdir(full):
                return os.path.lexists(full) and parent not in removed
        return any(inner not in removed for inner in self._files_within(path))

    def apply(self, repository: Repository, changes: Sequence[Change], *, strict: bool) -> None:
        """Each file changes at once, and only if it is as `old` says. Else `strict` raises."""
        ordered = sorted(changes, key=lambda change: change.new is not None)
        contents = repository.contents([change.new for change in ordered])
        for change, content in zip(ordered, contents, strict=True):
            if not self._replace(change, content) and strict:
                raise SnapshotError(f"{shown(change.path)} was changed just now.")

    def remove_drafts(self, changes: Sequence[Change]) -> None:
        for path in {os.path.dirname(c.path): c.path for c in changes}.values():
            with suppress(OSError), self._parent(path) as directory:
                os.unlink(self._draft, dir_fd=directory)

    def _replace(self, change: Change, content: bytes) -> bool:
        path, old, new = change
        name = os.path.basename(path)
        if new is not None and self.is_obstructed(path, ()):
            return False
        try:
            with self._parent(path, create=old is None) as directory:
                if _entry_at(directory, name) != old:
                    return False
                if new is None:
                    os.unlink(name, dir_fd=directory)
                else:
                    self._write(directory, name, new.mode, content)
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError as error:
            raise SnapshotError(f"{shown(path)} cannot be written: {error.strerror}.") from error
        finally:
            if old is None or new is None:
                self._remove_empty_parents(path)
        return True

    def _write(self, directory: int, name: str, mode: str, content: bytes) -> None:
        """A rename, so that a kill leaves no half file, and a hard link carries nothing outside."""
        present = _mode_at(directory, name)
        if stat.S_ISDIR(present):
            _remove_directories(directory, name)
        if mode == _LINK:
            os.symlink(content, self._draft, dir_fd=directory)
        else:
            flags, is_executable = os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode == _EXECUTABLE
            fd = os.open(self._draft, flags, 0o777 if is_executable else 0o666, dir_fd=directory)
            with open(fd, "wb") as file:
                if stat.S_ISREG(present):
                    posix.fchmod(fd, _permissions(present, is_executable))
                file.write(content)
        os.rename(self._draft, name, src_dir_fd=directory, dst_dir_fd=directory)

    def _remove_empty_parents(self, path: str) -> None:
        with suppress(OSError):
            for parent in parents(path):
                if parent in self._lasting:
                    return
                with self._parent(parent) as directory:
                    os.rmdir(os.path.basename(parent), dir_fd=directory)

    def _files_within(self, path: str) -> Iterator[str]:
        if os.path.isdir(full := f"{self._folder}/{path}") and not os.path.islink(full):
            for name in os.listdir(full):
                if os.path.isdir(f"{full}/{name}") and not os.path.islink(f"{full}/{name}"):
                    yield from self._files_within(f"{path}/{name}")
                else:
                    yield f"{path}/{name}"

    @contextmanager
    def _parent(self, path: str, create: bool = False) -> Iterator[int]:
        with ExitStack() as opened:
            directory = None
            for name in (self._folder, *path.split("/")[:-1]):
                if create and directory is not None:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=directory)
                directory = os.open(name, _NO_LINK | posix.O_DIRECTORY, dir_fd=directory)
                opened.callback(os.close, directory)
            assert directory is not None
            yield directory


def _mode_at(directory: int, name: str) -> int:
    try:
        return os.lstat(name, dir_fd=directory).st_mode
    except FileNotFoundError:
        return 0


def _entry_at(directory: int, name: str) -> Entry | None:
    """As git would record it."""
    present = _mode_at(directory, name)
    if stat.S_ISLNK(present):
        mode, content = _LINK, os.readlink(os.fsencode(name), dir_fd=directory)
    elif stat.S_ISREG(present):
        with open(os.open(name, _NO_LINK, dir_fd=directory), "rb") as file:
            content = file.read(LARGEST_FILE + 1)
        mode = _EXECUTABLE if present & stat.S_IXUSR else _FILE
    else:
        return _UNRECORDABLE if present and not stat.S_ISDIR(present) else None
    blob = b"blob %d\0%b" % (len(content), content)
    return Entry(mode, sha1(blob, usedforsecurity=False).hexdigest())


def _permissions(present: int, is_executable: bool) -> int:
    """A file that only its owner could read stays so."""
    if bool(present & stat.S_IXUSR) == is_executable:
        return present & 0o777
    return present & 0o666 | ((present & 0o444) >> 2 if is_executable else 0)


def _remove_directories(parent: int, name: str) -> None:
    """It fails if there is a file among them."""
    for _, inner, _, directory in posix.fwalk(name, topdown=False, dir_fd=parent):
        for each in inner:
            os.rmdir(each, dir_fd=directory)
    os.rmdir(name, dir_fd=parent)
