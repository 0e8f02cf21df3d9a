"""What turns have changed, without what anyone did between them. Calls block."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from acp_adapter.domains.rewind.git import split
from acp_adapter.domains.rewind.repository import Change, Entry, Repository, Snapshot
from acp_adapter.domains.rewind.state import ChangedFile, Status, Trees
from acp_adapter.domains.rewind.work_tree import is_within, shown

_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


class _Hunk(NamedTuple):
    start: int
    end: int
    lines: list[bytes]


def of_turn(repository: Repository, before: Snapshot, after: Snapshot) -> list[Change]:
    """A path that either snapshot has left out may seem added or deleted, and is neither."""
    if not (changes := repository.changes(before["tree"], after["tree"])):
        return []
    left_out = repository.left_out(before).paths | repository.left_out(after).paths
    return [change for change in changes if not is_within(change.path, left_out)]


def combined(repository: Repository, earlier: Sequence[Change], later: Sequence[Change]) -> Trees:
    net = {change.path: change for change in earlier}
    for change in later:
        first = net.get(change.path, Change(change.path, change.old, change.old))
        net[change.path] = first._replace(new=_carried_over(repository, change, first.new))
    return as_trees(repository, [change for change in net.values() if change.old != change.new])


def as_trees(repository: Repository, changes: Sequence[Change]) -> Trees:
    old, new = repository.trees(changes)
    return Trees(repository=repository.path.name, old=old, new=new)


def counted(repository: Repository, trees: Trees) -> list[ChangedFile]:
    """A binary file has no lines."""
    lines = split(repository.git("diff-tree", "-r", "-z", "--numstat", trees["old"], trees["new"]))
    counts = {path: numbers for *numbers, path in (line.split("\t", 2) for line in lines)}
    files = []
    for change in repository.changes(trees["old"], trees["new"]):
        added, removed = (0 if number == "-" else int(number) for number in counts[change.path])
        path, status = shown(change.path), status_of(change)
        files.append(ChangedFile(path=path, status=status, added=added, removed=removed))
    return files


def status_of(change: Change) -> Status:
    return "added" if change.old is None else "deleted" if change.new is None else "modified"


def summary(files: Sequence[ChangedFile]) -> str:
    return f"{len(files):,} file{'s' * (len(files) != 1)} changed, {line_counts(files)}"


def line_counts(files: Sequence[ChangedFile]) -> str:
    added, removed = sum(f["added"] for f in files), sum(f["removed"] for f in files)
    return f"+{added} \N{MINUS SIGN}{removed}"


def _carried_over(repository: Repository, change: Change, onto: Entry | None) -> Entry | None:
    """The change, made to the file as it would be had nobody edited it since the last turn."""
    _, base, new = change
    if onto is None or base is None or new is None or onto == base:
        return new
    mode = onto.mode if new.mode == base.mode else new.mode
    texts = list(repository.contents([base, onto, new]))
    if any(e.mode[:3] != "100" for e in (base, onto, new)) or any(b"\0" in t for t in texts):
        return new
    lines, undone, made = map(_LINE.findall, texts)
    hunks = _hunks(repository, base, new, made)
    merged = _merged(lines, _hunks(repository, base, onto, undone), hunks)
    return Entry(mode, repository.add_blob(merged))


def _hunks(repository: Repository, old: Entry, new: Entry, lines: list[bytes]) -> list[_Hunk]:
    hunks = []
    for found in _HUNK.finditer(repository.git("diff", "--text", "--unified=0", old.id, new.id)):
        start, length, first, count = (int(number or 1) for number in found.groups())
        start -= bool(length)  # an insertion names the line before it
        hunks.append(_Hunk(start, start + length, lines[first - 1 :][:count]))
    return hunks


def _merged(base: list[bytes], undoing: list[_Hunk], turns: list[_Hunk]) -> bytes:
    """Where both have rewritten a line, the turn's version holds. `git merge-file` would also
    give up on neighbouring lines, and so take in edits that were not the turn's.
    """
    rewritten = {at for hunk in turns for at in range(hunk.start, hunk.end)}
    apart = [h for h in undoing if not h.lines or rewritten.isdisjoint(range(h.start, h.end))]
    removed = rewritten.union(*(range(hunk.start, hunk.end) for hunk in apart))
    inserted: dict[int, list[bytes]] = {}
    for hunk in (*apart, *turns):
        inserted.setdefault(hunk.start, []).extend(hunk.lines)
    lines = []
    for at in range(len(base) + 1):
        lines += inserted.get(at, []) + ([] if at in removed else base[at : at + 1])
    ended = (line if line.endswith(b"\n") else line + b"\n" for line in lines[:-1])
    return b"".join([*ended, *lines[-1:]])
