"""What the user's repository says of the session's folder. It is only ever read."""

import os
import shutil
import stat
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from acp_adapter.domains.rewind import posix
from acp_adapter.domains.rewind.git import Git, SnapshotError, joined, split

MIB = 1024 * 1024
LARGEST_FILE = 10 * MIB
MOST_FILES = 100_000
MOST_BYTES = 512 * MIB

# Of the commands used here, none writes or runs a hook or a filter. These stop what is left.
_SETTINGS = ("core.fsmonitor=", "core.untrackedCache=false", "protocol.allow=never")
_CONFIG_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


class TooLarge(SnapshotError):
    pass


class Survey(NamedTuple):
    sizes: dict[str, int]
    """Of the files and links to record."""
    ignored: list[str]
    skipped: dict[str, str]
    """With the reason."""
    directories: set[str]


def top_of(folder: str) -> str | None:
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


def why_unfit(folder: str) -> str | None:
    """It starts no process, so a turn in any other folder is not held up."""
    if posix.WHY_ABSENT:
        return posix.WHY_ABSENT
    if top_of(os.path.realpath(folder)) is None:
        return "The session's folder is not inside a git work tree."
    return None if shutil.which("git") else "git is not installed."


class WorkTree:
    def __init__(self, folder: str, deadline: float) -> None:
        env = {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or k in _CONFIG_VARIABLES}
        self._git = Git(folder, {**env, "GIT_OPTIONAL_LOCKS": "0"}, _SETTINGS, deadline)
        self._folder = folder
        self._is_plain = {"": True}

    def head(self) -> str | None:
        found = self._git("rev-parse", "--quiet", "--verify", "HEAD", succeeds=(0, 1))
        return found.decode().strip() or None

    def tracked(self) -> list[bytes]:
        """Sorted."""
        # Expanding a sparse index writes objects. Before 2.35, git refuses the flag with 129.
        listed = self._git("ls-files", "-z", "--sparse", succeeds=(0, 129))
        paths = (listed or self._git("ls-files", "-z")).split(b"\0")[:-1]
        _check_count(len(paths))
        return paths

    def ignored(self, paths: Iterable[str], tracked: list[bytes]) -> set[str]:
        """Those that a rule matches, unless they are tracked or hold something that is."""
        asked = joined(f"./{path}" for path in paths if self._is_reachable(path))
        words = "check-ignore", "-z", "--stdin", "--no-index"
        matched = (path[2:] for path in split(self._git(*words, input=asked, succeeds=(0, 1))))
        return {path for path in matched if not _holds(tracked, os.fsencode(path))}

    def survey(self, paths: set[str], tracked: list[bytes], private: Collection[str]) -> Survey:
        """Sort these paths, and all below them, by what a snapshot does with them."""
        found = Survey({}, [], {}, set())
        ignored = self.ignored(["", *paths], tracked)
        if "" in ignored:
            raise SnapshotError("git ignores the session's folder.")
        while paths:
            below: set[str] = set()
            for path in filter(self._is_reachable, paths):
                try:
                    below.update(self._examine(path, path in ignored or path in private, found))
                except (FileNotFoundError, NotADirectoryError):
                    pass
                except PermissionError:
                    found.skipped[path] = "unreadable"
            _check_count(len(found.sizes))
            if paths := below:
                ignored = self.ignored(paths, tracked)
        if sum(found.sizes.values()) > MOST_BYTES:
            raise TooLarge(f"The folder has more than {MOST_BYTES // MIB} MiB to record.")
        return found

    def _examine(self, path: str, is_ignored: bool, found: Survey) -> list[str]:
        """Gives the paths within it that are still to be examined."""
        status = os.lstat(full := f"{self._folder}/{path}")
        is_readable = stat.S_ISREG(status.st_mode) and os.access(full, os.R_OK)
        if is_ignored:
            found.ignored.append(path)
        elif stat.S_ISDIR(status.st_mode):
            if ".git" not in (names := os.listdir(full)):
                found.directories.add(path)
                return [f"{path}/{name}" for name in names]
            found.skipped[path] = "a nested repository"
        elif status.st_size > LARGEST_FILE:
            found.skipped[path] = f"above {LARGEST_FILE // MIB} MiB"
        elif is_readable or stat.S_ISLNK(status.st_mode):
            found.sizes[path] = status.st_size
        else:
            found.skipped[path] = "unreadable"
        return []

    def _is_reachable(self, path: str) -> bool:
        """Not through a link."""
        if (parent := path.rpartition("/")[0]) not in self._is_plain:
            is_link = os.path.islink(f"{self._folder}/{parent}")
            self._is_plain[parent] = not is_link and self._is_reachable(parent)
        return self._is_plain[parent]


def _holds(tracked: list[bytes], path: bytes) -> bool:
    below = path + b"/" if path else b""
    same, inner = bisect_left(tracked, path), bisect_left(tracked, below)
    return path in tracked[same : same + 1] or any(
        other.startswith(below) for other in tracked[inner : inner + 1]
    )


def _check_count(files: int) -> None:
    if files > MOST_FILES:
        raise TooLarge(f"The folder has more than {MOST_FILES:,} files.")


def parents(path: str) -> Iterator[str]:
    """The nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def is_within(path: str, roots: Collection[str]) -> bool:
    return path in roots or any(parent in roots for parent in parents(path))


def shown(path: str) -> str:
    """A name need not be UTF-8, but JSON must."""
    return os.fsencode(path).decode(errors="backslashreplace")
