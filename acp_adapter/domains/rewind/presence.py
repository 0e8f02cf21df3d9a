"""Which sessions are running turns in which folders, among all processes of this machine."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from acp_adapter.domains.rewind import posix

_END, _MARK = b"\0", b"!"


class Presence:
    """A locked file that names the folder. Whoever overlaps with the turn appends a mark."""

    def __init__(self, file: Path, folder: str) -> None:
        self._file = file
        self._fd = os.open(file, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_TRUNC, 0o600)
        posix.flock(self._fd, posix.LOCK_EX)
        os.write(self._fd, os.fsencode(folder) + _END)
        # Of two that arrive at once, the later to look sees the other.
        if mark_others(file, folder):
            os.write(self._fd, _MARK)

    @property
    def was_overlapped(self) -> bool:
        return not self._file.read_bytes().endswith(_END)

    def leave(self) -> None:
        self._file.unlink(missing_ok=True)
        os.close(self._fd)


def others(own: Path, folder: str) -> Iterator[Path]:
    """Those in this folder, or in one above or below it."""
    ours = os.fsencode(folder).rstrip(b"/") + b"/"
    for file in set(own.parent.glob("*")) - {own}:
        with suppress(FileNotFoundError), file.open("rb") as opened:
            try:
                posix.flock(opened, posix.LOCK_SH | posix.LOCK_NB)
            except BlockingIOError:
                theirs, is_written, _ = opened.read().partition(_END)
                theirs = theirs.rstrip(b"/") + b"/"
                if is_written and (ours.startswith(theirs) or theirs.startswith(ours)):
                    yield file


def mark_others(own: Path, folder: str) -> bool:
    files = list(others(own, folder))
    for file in files:
        with suppress(FileNotFoundError), open(os.open(file, os.O_WRONLY | os.O_APPEND), "ab") as f:
            f.write(_MARK)
    return bool(files)
