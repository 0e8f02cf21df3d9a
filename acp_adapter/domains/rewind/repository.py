"""The private git repository that holds one folder's snapshots, for all sessions. Calls block.

It has no refs and no commits. A file under `sessions` lists the objects that a session needs.
"""

import json
import os
import re
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from typing_extensions import TypedDict

from acp_adapter.domains.rewind import posix
from acp_adapter.domains.rewind.git import Git, SnapshotError, joined, split
from acp_adapter.domains.rewind.work_tree import WorkTree, parents, top_of

_NO_OBJECT = "0" * 40
_BLOBS_A_READ = 32
_LOCK_POLL_SECONDS = 0.01
# This outweighs every .gitattributes, so bytes go in as they are.
_ATTRIBUTES = "* -text -eol -ident -filter -working-tree-encoding !diff\n"
_SETTINGS = ("core.protectNTFS=false", "core.protectHFS=false", "index.version=4")


class Snapshot(TypedDict):
    tree: str
    leftOut: str
    """The name of its `LeftOut`, which may be long and seldom changes."""
    head: str | None


class LeftOut(NamedTuple):
    """What the folder held besides a snapshot's tree."""

    ignored: list[str]
    skipped: dict[str, str]
    directories: list[str]
    """Among them all that have no file in the tree, and are not ignored."""

    @property
    def paths(self) -> set[str]:
        return {*self.ignored, *self.skipped}


class Entry(NamedTuple):
    mode: str
    id: str


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


def digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def write_private(path: Path, text: str, mode: str = "w") -> None:
    with open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)


def replace_private(path: Path, text: str) -> None:
    """Whole or not at all."""
    write_private(draft := path.with_name("draft"), text)
    draft.replace(path)


class Repository:
    """Use it through `locked`."""

    def __init__(self, path: Path, lock: int, deadline: float) -> None:
        self.path = path
        env = {"GIT_DIR": str(path), "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}
        env |= {k: v for k, v in os.environ.items() if k in ("PATH", "LD_LIBRARY_PATH")}
        self.git = Git(str(path), env, _SETTINGS, deadline, [lock])

    def allow(self, seconds: float) -> None:
        self.git = replace(self.git, deadline=time.monotonic() + seconds)

    def take(self, folder: str, private: Collection[str], reread: Collection[str] = ()) -> Snapshot:
        """Leave out the `private` paths, and do not trust the times of those to `reread`."""
        theirs = WorkTree(folder, self.git.deadline)
        git = replace(self.git, cwd=folder, env={**self.git.env, "GIT_WORK_TREE": folder})
        if os.path.lexists(f"{top_of(folder)}/.GIT"):
            # Or a file renamed to another case would count as added, and a rewind would delete it.
            git = replace(git, settings=(*git.settings, "core.ignoreCase=true"))
        with ThreadPoolExecutor(4) as pool:
            touched = pool.submit(git, "diff-files", "-z", "--name-only")
            others = pool.submit(git, "ls-files", "-z", "--others", "--directory")
            tracked, head = pool.submit(theirs.tracked), pool.submit(theirs.head)
        stale = {*split(touched.result()), *reread}
        unknown = {path.rstrip("/") for path in split(others.result())}
        found = theirs.survey(stale | unknown, tracked.result(), private)
        if any(os.path.basename(path) == ".gitignore" for path in (*stale, *found.sizes)):
            newly_ignored = theirs.ignored(split(git("ls-files", "-z")), tracked.result())
            found.ignored.extend(p for p in newly_ignored if os.path.lexists(f"{folder}/{p}"))
            stale |= newly_ignored
        if gone := stale - (found.sizes.keys() - reread):
            git("update-index", "-z", "--force-remove", "--stdin", input=joined(gone))
        if found.sizes:
            adding = "update-index", "-z", "--add", "--remove", "--replace", "--stdin"
            git(*adding, input=joined(sorted(found.sizes)))
        tree = git("write-tree").decode().strip()
        emptied = (p for path in gone for p in parents(path) if os.path.isdir(f"{folder}/{p}"))
        filled = {parent for path in found.sizes for parent in parents(path)}
        directories = sorted({*found.directories, *emptied} - filled)
        left_out = LeftOut(sorted({*found.ignored}), found.skipped, directories)
        text = json.dumps(left_out, sort_keys=True)
        if not (file := self.path / "left-out" / digest(text)).exists():
            replace_private(file, text)
        return Snapshot(tree=tree, leftOut=file.name, head=head.result())

    def left_out(self, snapshot: Snapshot) -> LeftOut:
        return LeftOut(*json.loads((self.path / "left-out" / snapshot["leftOut"]).read_text()))

    def changes(self, old: str, new: str) -> list[Change]:
        fields = split(self.git("diff-tree", "-r", "-z", old, new)) if old != new else []
        changes = []
        for header, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = header[1:].split()
            changes.append(Change(path, _entry(old_mode, old_id), _entry(new_mode, new_id)))
        return changes

    def entries(self, tree: str) -> dict[str, Entry]:
        lines = (line.split("\t", 1) for line in split(self.git("ls-tree", "-r", "-z", tree)))
        return {path: Entry(*header.split()[::2]) for header, path in lines}

    def trees(self, changes: Sequence[Change]) -> tuple[str, str]:
        """Two trees that hold these changes and nothing else."""
        old, new = {c.path: c.old for c in changes}, {c.path: c.new for c in changes}
        return self._tree(old), self._tree(new)

    def contents(self, entries: Sequence[Entry | None]) -> Iterator[bytes]:
        """Empty for what is absent."""
        for first in range(0, len(entries), _BLOBS_A_READ):
            batch, at = entries[first : first + _BLOBS_A_READ], 0
            ids = "".join(f"{entry.id}\n" for entry in batch if entry)
            output = self.git("cat-file", "--batch", input=ids.encode()) if ids else b""
            for entry in batch:
                if entry is None:
                    yield b""
                elif header := re.compile(rb"\w+ blob (\d+)\n").match(output, at):
                    at = header.end() + int(header[1]) + 1
                    yield output[header.end() : at - 1]
                else:
                    raise SnapshotError("A snapshot is damaged.")

    def add_blob(self, content: bytes) -> str:
        return self.git("hash-object", "-w", "--stdin", input=content).decode().strip()

    def keep(self, session_id: str, *snapshots: Snapshot, trees: Iterable[str] = ()) -> None:
        names = [*trees, *(s["tree"] for s in snapshots), *(s["leftOut"] for s in snapshots)]
        if not (file := keep_file(self.path, session_id)).exists():
            replace_private(file, json.dumps(session_id))
        write_private(file, "".join(f"\n{name}" for name in names), "a")

    def kept(self, session_id: str) -> set[str]:
        """A log may come from anywhere, so only the names listed here are ever given to git."""
        file = keep_file(self.path, session_id)
        return set(file.read_text().split("\n")[1:]) if file.exists() else set()

    def drop(self, session_ids: Iterable[str]) -> None:
        """Remove what only these sessions need. Their files go last, so a kill loses nothing."""
        dropped = {*session_ids}
        others = set(sessions_of(self.path)) - dropped
        if not others:
            shutil.rmtree(self.path / "objects")
            shutil.rmtree(self.path)
            return
        needed = set().union(*map(self.kept, others))
        refs = (f"{name} refs/keep/{name}\n" for name in needed if len(name) == len(_NO_OBJECT))
        for name in "index", "scratch":
            (self.path / name).unlink(missing_ok=True)
        write_private(self.path / "packed-refs", "".join(refs))
        self.git("prune", "--expire=now")
        (self.path / "packed-refs").unlink()
        for file in (self.path / "left-out").iterdir():
            if file.name not in needed:
                file.unlink()
        for id in dropped:
            journal_file(self.path, id).unlink(missing_ok=True)
            keep_file(self.path, id).unlink(missing_ok=True)

    def _tree(self, entries: Mapping[str, Entry | None]) -> str:
        (index := self.path / "scratch").unlink(missing_ok=True)
        git = replace(self.git, env={**self.git.env, "GIT_INDEX_FILE": str(index)})
        lines = (f"{e.mode} {e.id}\t{path}" for path, e in sorted(entries.items()) if e)
        git("update-index", "-z", "--index-info", input=joined(lines))
        return git("write-tree").decode().strip()


def keep_file(repository: Path, session_id: str) -> Path:
    return repository / "sessions" / digest(session_id)


def journal_file(repository: Path, session_id: str) -> Path:
    return repository / "journals" / digest(session_id)


def sessions_of(repository: Path) -> Iterator[str]:
    for file in (repository / "sessions").glob("?" * len(digest(""))):
        with suppress(FileNotFoundError), file.open() as lines:
            yield json.loads(lines.readline())


@contextmanager
def locked(path: Path, seconds: float) -> Iterator[Repository]:
    """The repository, which is made if need be. The time is for the wait and all that follows."""
    deadline = time.monotonic() + seconds
    try:
        lock = _lock(path, lambda: time.monotonic() > deadline)
        try:
            _prepare(path)
            yield Repository(path, lock, deadline)
        finally:
            os.close(lock)
    except OSError as error:
        name = f"{os.fsencode(error.filename).decode(errors='replace')}: " if error.filename else ""
        raise SnapshotError(f"{name}{error.strerror}.") from error


def make_private_directories(path: Path) -> None:
    if not path.is_dir():
        make_private_directories(path.parent)
        path.mkdir(0o700, exist_ok=True)


def _lock(path: Path, is_late: Callable[[], bool]) -> int:
    while not is_late():
        make_private_directories(path)
        with suppress(FileNotFoundError):  # whoever had the lock has removed the repository
            lock = os.open(path, os.O_RDONLY)
            with suppress(BlockingIOError, FileNotFoundError):
                posix.flock(lock, posix.LOCK_EX | posix.LOCK_NB)
                if os.path.samestat(os.fstat(lock), path.stat()):
                    return lock
            os.close(lock)
        time.sleep(_LOCK_POLL_SECONDS)
    raise SnapshotError("Another session is using the folder's snapshots.")


def _prepare(path: Path) -> None:
    for name in "index.lock", "scratch.lock":  # of a git that was killed
        (path / name).unlink(missing_ok=True)
    if not (path / "HEAD").exists():
        for name in "objects", "refs", "info", "sessions", "journals", "left-out":
            (path / name).mkdir(0o700, exist_ok=True)
        replace_private(path / "info" / "attributes", _ATTRIBUTES)
        replace_private(path / "HEAD", "ref: refs/heads/none\n")


def _entry(mode: str, id: str) -> Entry | None:
    return None if id == _NO_OBJECT else Entry(mode, id)
