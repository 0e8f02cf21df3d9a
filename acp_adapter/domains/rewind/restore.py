"""Decide what a rewind does to files, and do all of it or none. Calls block.

A journal is written before the first file, and removed once the log has the rewind. Whoever finds
a journal whose rewind the log lacks takes its changes back.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple
from uuid import uuid4

from acp_adapter.domains.rewind import presence
from acp_adapter.domains.rewind.files import Files
from acp_adapter.domains.rewind.place import Place, objects_of
from acp_adapter.domains.rewind.repository import (
    Change,
    Entry,
    Repository,
    Snapshot,
    replace_private,
)
from acp_adapter.domains.rewind.state import AfterData, Restored
from acp_adapter.domains.rewind.work_tree import is_within, shown

_MOST_NAMED = 200
_WRITING_SECONDS = 600


class Refused(Exception):
    """Restoring files might cost someone else's work."""


class Outcome(NamedTuple):
    details: Restored
    changes: list[Change]
    spared: dict[str, str]
    """The paths that were not touched although they may differ, with the reason."""


class _Wish(NamedTuple):
    paths: frozenset[str]
    expected: str
    """The tree that has these paths as they should be now."""
    target: Snapshot
    spared: dict[str, str]
    edited: Collection[str] = ()
    objections: Sequence[str] = ()


def rewind(place: Place, turns: Sequence[AfterData], force: bool) -> Outcome:
    snapshots = [snapshot for turn in turns for snapshot in (turn["before"], turn["after"])]
    with place.holding(place.name, *objects_of(*snapshots)) as repository:
        paths: set[str] = set()
        objections = []
        for turn in turns:
            made = {
                c.path for c in repository.changes(turn["before"]["tree"], turn["after"]["tree"])
            }
            paths |= made
            if made and turn["overlapped"]:
                doubt = f"Another session ran a turn here during turn {turn['turn']}"
                objections.append(f"{doubt}, and may have changed {named(made)}.")
            if made and turn["late"]:
                doubt = f"Turn {turn['turn']} was not recorded at its end"
                objections.append(f"{doubt}, so someone else may have changed {named(made)}.")
        spared: dict[str, str] = {}
        for snapshot in {snapshot["leftOut"]: snapshot for snapshot in snapshots}.values():
            spared |= _left_out(repository, snapshot, paths)
        edited = {
            change.path
            for earlier, later in pairwise(turns)
            for change in repository.changes(earlier["after"]["tree"], later["before"]["tree"])
        }
        wanted = frozenset(path for path in paths if not is_within(path, spared))
        wish = _Wish(wanted, snapshots[-1]["tree"], snapshots[0], spared, edited, objections)
        return _restore(place, repository, wish, force)


def undo(place: Place, done: Restored, force: bool) -> Outcome:
    needed = done["old"], done["new"], *objects_of(done["before"])
    with place.holding(place.name, *needed) as repository:
        paths = frozenset(change.path for change in repository.changes(done["old"], done["new"]))
        return _restore(place, repository, _Wish(paths, done["new"], done["before"], {}), force)


def settle(place: Place, logged: str) -> None:
    """`logged` is the id of the last rewind that the log has. Call it between turns."""
    if not place.journal.exists():
        return
    done: Restored = json.loads(place.journal.read_text())
    if done["id"] != logged:
        with place.locked(_WRITING_SECONDS) as repository:
            files = _files(place, repository, done, done["before"])
            files.remove_drafts(back := repository.changes(done["new"], done["old"]))
            files.apply(repository, back, strict=False)
    place.journal.unlink()


def reasons(lead: str, by_path: Mapping[str, str]) -> list[str]:
    return [
        f"{lead} ({reason}): {named([path for path in by_path if by_path[path] == reason])}."
        for reason in sorted(set(by_path.values()))
    ]


def named(paths: Collection[str], most: int = _MOST_NAMED) -> str:
    names = [f"`{shown(path)}`" for path in sorted(paths)[:most]]
    return ", ".join(names) + (f" and {len(paths) - len(names):,} more" * (len(paths) > len(names)))


def _restore(place: Place, repository: Repository, wish: _Wish, force: bool) -> Outcome:
    now = place.take(repository, reread=wish.paths)
    trees = now["tree"], wish.expected, wish.target["tree"]
    present, expected, target = map(repository.entries, trees)
    spared = _left_out(repository, now, wish.paths)
    due = [
        Change(path, present.get(path), target.get(path))
        for path in sorted(wish.paths)
        if present.get(path) != target.get(path) and not is_within(path, spared)
    ]
    done = Restored(id=uuid4().hex, before=now, repository=place.name, old="", new="")
    files, removed = (
        _files(place, repository, done, wish.target),
        {c.path for c in due if not c.new},
    )
    for change in due:
        if change.new and files.is_obstructed(change.path, removed):
            spared[change.path] = "something else is in its way"
    if not force:
        _check(place, wish, now, _differing(wish, present, expected, spared))
    if due := [change for change in due if change.path not in spared]:
        presence.mark_others(place.presence, place.folder)
    done["old"], done["new"] = repository.trees(due)
    repository.keep(place.session_id, trees=(done["old"], done["new"]))
    repository.allow(_WRITING_SECONDS)
    replace_private(place.journal, json.dumps(done))
    files.apply(repository, due, strict=True)
    return Outcome(done, due, wish.spared | spared)


def _differing(
    wish: _Wish, present: dict[str, Entry], expected: dict[str, Entry], spared: Collection[str]
) -> list[str]:
    return [
        path
        for path in wish.paths
        if present.get(path) != expected.get(path) or path in wish.edited or is_within(path, spared)
    ]


def _check(place: Place, wish: _Wish, now: Snapshot, differing: list[str]) -> None:
    objections = [*wish.objections]
    if differing:
        objections.insert(0, f"Someone else has changed {named(differing)}.")
    if now["head"] != wish.target["head"]:
        at_stake = f" The files are {named(wish.paths)}." if wish.paths else ""
        objections.append(f"HEAD has moved, and would stay where it is.{at_stake}")
    if wish.paths and any(presence.others(place.presence, place.folder)):
        objections.append("Another session is running a turn in this folder.")
    if objections:
        raise Refused(" ".join(["Nothing was done.", *objections]))


def _left_out(repository: Repository, snapshot: Snapshot, paths: Collection[str]) -> dict[str, str]:
    """All that was skipped, and those of the paths that were ignored."""
    left_out = repository.left_out(snapshot)
    ignored = set(left_out.ignored)
    return {path: "ignored" for path in paths if is_within(path, ignored)} | left_out.skipped


def _files(place: Place, repository: Repository, done: Restored, target: Snapshot) -> Files:
    lasting = set(repository.left_out(target).directories)
    return Files(place.folder, f".acp-adapter-{done['id']}", lasting)
