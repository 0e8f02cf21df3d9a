"""`/diff`, `session.diff`, and the patch that the subcommand prints."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Annotated, NamedTuple, NotRequired
from uuid import uuid4

from annotated_types import Ge
from typing_extensions import TypedDict

from acp_adapter.domains.rewind import changes
from acp_adapter.domains.rewind.git import SnapshotError
from acp_adapter.domains.rewind.place import Place, objects_of
from acp_adapter.domains.rewind.repository import Change, Repository
from acp_adapter.domains.rewind.restore import reasons
from acp_adapter.domains.rewind.snapshots import Snapshots, in_thread, state_of
from acp_adapter.domains.rewind.state import AFTER, AfterData, ChangedFile, Status, Trees, records
from acp_adapter.domains.rewind.work_tree import MIB, shown, top_of
from acp_adapter.plugin import Conflict, InvalidParams, Invocation, Json, SessionRef, SessionView
from acp_projections import Event

_MOST_TEXT = 12 * MIB  # as JSON, so that the reply fits in a line
_MOST_DRAWN = 100


class DiffParams(SessionRef):
    turn: NotRequired[Annotated[int, Ge(1)] | None]
    path: NotRequired[str | None]


class FileDiff(TypedDict):
    path: str
    status: Status
    oldText: str | None
    newText: str | None
    binary: NotRequired[bool]
    truncated: NotRequired[bool]
    """With this or `binary`, both texts are null."""


class DiffResult(TypedDict):
    files: list[FileDiff]
    skipped: NotRequired[dict[str, str]]
    """By path, why a snapshot has left it out."""


class Subject(NamedTuple):
    """A turn's changes, or with `net` the session's. Its calls block."""

    place: Place
    record: AfterData
    net: Trees | None

    @contextmanager
    def opened(self) -> Iterator[tuple[Repository, Trees]]:
        record, net = self.record, self.net
        if net is not None:
            with self.place.holding(net["repository"], net["old"], net["new"]) as repository:
                yield repository, net
        else:
            pair = record["before"], record["after"]
            with self.place.holding(record["repository"], *objects_of(*pair)) as repository:
                yield repository, changes.as_trees(repository, changes.of_turn(repository, *pair))

    def skipped(self) -> dict[str, str]:
        pair = self.record["before"], self.record["after"]
        with self.place.holding(self.record["repository"], *objects_of(*pair)) as repository:
            return repository.left_out(pair[0]).skipped | repository.left_out(pair[1]).skipped

    def patch(self) -> bytes:
        """Within a work tree, `git apply` passes over paths that do not start at its top."""
        folder = self.place.folder
        below = f"{os.path.relpath(folder, top_of(folder) or folder)}/".removeprefix("./")
        prefixes = f"--src-prefix=a/{below}", f"--dst-prefix=b/{below}"
        with self.opened() as (repository, trees):
            words = "diff-tree", "--patch", "--binary", "--full-index", *prefixes
            return repository.git(*words, trees["old"], trees["new"])

    def texts(self, path: str | None) -> DiffResult:
        with self.opened() as (repository, trees):
            found = repository.changes(trees["old"], trees["new"])
            wanted = [change for change in found if path in (None, shown(change.path))]
            result = DiffResult(files=[*_with_texts(repository, wanted)])
        if skipped := {shown(path): reason for path, reason in self.skipped().items()}:
            result["skipped"] = skipped
        return result

    def counts(self) -> list[ChangedFile]:
        with self.opened() as (repository, trees):
            return changes.counted(repository, trees)


def subject_of(
    snapshots: Snapshots, session: SessionView, events: list[Event], turn: int | None
) -> Subject:
    """`events` are those of the type `AFTER`."""
    known, last, place = records(events), session.value("status")["turn"], Place(session)
    if turn is not None and not 1 <= turn <= last:
        raise InvalidParams(f"There is no turn {turn}: the session has had {last}.")
    if turn is None and known:
        record, net = known[max(known)], state_of(session)["trees"]
        return Subject(place, record if net else {**record, "before": record["after"]}, net)
    if turn not in known:
        is_running = session.value("status")["state"] != "idle" and turn in (None, last)
        usual = "The turn has not ended yet." if is_running else "No turn has run yet." * (not last)
        reason = snapshots.why_off(session) or usual or snapshots.why_none(session)
        raise SnapshotError(f"No changes were recorded. {reason}")
    return Subject(place, known[turn], None)


async def method(snapshots: Snapshots, call: Invocation, params: DiffParams) -> DiffResult:
    events, turn, path = await call.events(AFTER.name), params.get("turn"), params.get("path")
    try:
        subject = subject_of(snapshots, call, events, turn)
    except SnapshotError:
        return {"files": []}
    if path is not None:
        path = os.path.relpath(os.path.join(call.cwd, path), call.cwd)
    try:
        return await in_thread(partial(subject.texts, path))
    except SnapshotError as error:
        raise Conflict(str(error)) from error


async def command(snapshots: Snapshots, call: Invocation) -> str:
    if call.args and not (call.args.isascii() and call.args.isdigit()):
        raise ValueError("Write it as /diff [TURN]")
    events, turn = await call.events(AFTER.name), int(call.args) if call.args else None
    try:
        subject = subject_of(snapshots, call, events, turn)
    except SnapshotError as reason:
        return str(reason)
    files, diff = await in_thread(lambda: (subject.counts(), subject.texts(None)))
    drawable = [file for file in diff["files"] if not file.keys() & {"binary", "truncated"}]
    for file in drawable[:_MOST_DRAWN]:
        call.show(_as_tool_call(call.cwd, file))
    lines = [f"- `{f['path']}`: {f['status']}, {changes.line_counts([f])}" for f in files]
    total = changes.summary(files) if files else "No file was changed."
    skipped = reasons("Not recorded", diff.get("skipped", {}))
    return "\n\n".join(filter(None, ("\n".join(lines), total, *skipped)))


def _with_texts(repository: Repository, found: Sequence[Change]) -> Iterator[FileDiff]:
    contents, room = repository.contents([e for c in found for e in (c.old, c.new)]), _MOST_TEXT
    for change in found:
        old, new, path = next(contents), next(contents), shown(change.path)
        file = FileDiff(path=path, status=changes.status_of(change), oldText=None, newText=None)
        if not (_is_text(old) and _is_text(new)):
            file["binary"] = True
        elif (size := len(json.dumps([old.decode(), new.decode()]))) > room:
            file["truncated"] = True
        else:
            room -= size
            file["oldText"] = old.decode() if change.old else None
            file["newText"] = new.decode() if change.new else None
        yield file


def _is_text(content: bytes) -> bool:
    return b"\0" not in content and content.decode(errors="replace").encode() == content


def _as_tool_call(folder: str, file: FileDiff) -> Json:
    path, texts = os.path.join(folder, file["path"]), {"newText": file["newText"] or ""}
    return {
        "sessionUpdate": "tool_call",
        "toolCallId": f"diff-{uuid4().hex[:16]}",
        "title": f"{file['path']} ({file['status']})",
        "kind": "edit",
        "status": "completed",
        "content": [{"type": "diff", "path": path, "oldText": file["oldText"], **texts}],
    }
