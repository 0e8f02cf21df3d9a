"""What the user's repository says of the session's folder. It is only ever read."""

import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from acp_adapter.domains.rewind.git import Git, SnapshotError, split

MIB = 1024 * 1024
LARGEST_FILE = 10 * MIB

# Of the commands used here, none writes or runs a hook or a filter. These stop what is left.
_SETTINGS = ("core.fsmonitor=", "core.untrackedCache=false", "protocol.allow=never")
_CONFIG_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


def why_unfit(folder: str) -> str | None:
    """It starts no process, so a turn in any other folder is not held up."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return "The session's folder is not inside a git work tree."
    return None if shutil.which("git") else "git is not installed."


class WorkTree:
    def __init__(self, folder: str, deadline: float) -> None:
        env = {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or k in _CONFIG_VARIABLES}
        self._git = Git(folder, {**env, "GIT_OPTIONAL_LOCKS": "0"}, _SETTINGS, deadline)

    def head(self) -> str | None:
        found = self._git("rev-parse", "--quiet", "--verify", "HEAD", succeeds=(0, 1))
        return found.decode().strip() or None

    def files(self) -> set[str]:
        """Those that are tracked, even if gone, or else not ignored."""
        return set(split(self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard")))

    def ignored(self) -> list[str]:
        words = "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        try:
            paths = split(self._git(*words))
        except SnapshotError:  # as it does deep within an ignored directory
            if not self._git("check-ignore", ".", succeeds=(0, 1)):
                raise
            paths = ["./"]
        if paths == ["./"]:
            raise SnapshotError("git ignores the session's folder.")
        # A directory that is listed with its content is not ignored itself.
        return [
            path.rstrip("/")
            for path, following in pairwise([*paths, ""])
            if not (path.endswith("/") and following.startswith(path))
        ]


class Examined(NamedTuple):
    sizes: dict[str, int]
    """Of the files and links that can be recorded."""
    skipped: dict[str, str]
    """With the reason."""


def examine(folder: str, paths: Iterable[str]) -> Examined:
    @cache
    def is_directory(path: str) -> bool:
        above = os.path.dirname(path)
        return not path or (is_directory(above) and not os.path.islink(f"{folder}/{path}"))

    found = Examined({}, {})
    for path in (path.rstrip("/") for path in paths):
        full = f"{folder}/{path}"
        if not is_directory(os.path.dirname(path)):
            continue
        try:
            status = os.lstat(full)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError:
            found.skipped[path] = "unreadable"
            continue
        if stat.S_ISDIR(status.st_mode):
            if os.path.lexists(f"{full}/.git"):
                found.skipped[path] = "a nested repository"
        elif status.st_size > LARGEST_FILE:
            found.skipped[path] = f"above {LARGEST_FILE // MIB} MiB"
        elif stat.S_ISLNK(status.st_mode) or (
            stat.S_ISREG(status.st_mode) and os.access(full, os.R_OK)
        ):
            found.sizes[path] = status.st_size
        else:
            found.skipped[path] = "unreadable"
    return found


def parents(path: str) -> Iterator[str]:
    """The nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def is_within(path: str, roots: Collection[str]) -> bool:
    return path in roots or any(parent in roots for parent in parents(path))


def shown(path: str) -> str:
    """A name need not be UTF-8, but JSON must."""
    return os.fsencode(path).decode(errors="backslashreplace")
