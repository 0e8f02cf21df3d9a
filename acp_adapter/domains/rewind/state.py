"""What the log says of snapshots. It names them; their content stays in the repository."""

from typing import Literal, NotRequired, cast

from typing_extensions import TypedDict

from acp_adapter.domains.rewind.repository import Snapshot
from acp_adapter.plugin import as_object, as_text, fits
from acp_projections import Event, EventType, Unit, changed, replaced

Status = Literal["added", "modified", "deleted"]


class ChangedFile(TypedDict):
    path: str
    status: Status
    added: int
    removed: int


class Changes(TypedDict):
    files: list[ChangedFile]


class Trees(TypedDict):
    """Two trees that hold some changes and nothing else."""

    repository: str
    old: str
    new: str


class ChangesData(TypedDict):
    files: NotRequired[list[ChangedFile]]
    trees: NotRequired[Trees]


class BeforeData(TypedDict):
    turn: int
    repository: str
    before: Snapshot


class AfterData(BeforeData, ChangesData):
    """It has `files` and `trees` if the session's changes are now other ones."""

    after: Snapshot
    overlapped: bool
    """Another session ran a turn in the folder meanwhile."""
    late: bool
    """It was not taken at the turn's end, so it may hold later edits."""


class FailedData(TypedDict):
    reason: str
    final: bool


class Restored(Trees):
    """The `details` of a rewind that has changed files from `old` to `new`."""

    id: str
    before: Snapshot


class SnapshotsState(TypedDict):
    open: BeforeData | None
    trees: Trees | None
    failures: list[FailedData]
    """Those since the last turn that had both its snapshots."""
    restored: str
    """The id of the last rewind."""


BEFORE = EventType("adapter/snapshot/before", BeforeData)
AFTER = EventType("adapter/snapshot/after", AfterData)
FAILED = EventType("adapter/snapshot/failed", FailedData)
RESET = EventType("adapter/changes/reset", ChangesData)
_PAYLOADS = {type.name: type.payload for type in (BEFORE, AFTER, FAILED, RESET)}


def _apply(state: SnapshotsState, event: Event) -> SnapshotsState:
    data = event.data
    if event.type == "turn/rewind":
        return changed(state, open=None, restored=as_text(as_object(data.get("details")).get("id")))
    if not fits(_PAYLOADS[event.type], data):
        return state
    match event.type:
        case BEFORE.name:
            return changed(state, open=data)
        case AFTER.name:
            return changed(state, open=None, failures=[], trees=data.get("trees", state["trees"]))
        case FAILED.name:
            return changed(state, failures=[*state["failures"], data])
    return changed(state, trees=data.get("trees"))


def _apply_changes(state: Changes, event: Event) -> Changes:
    value = cast(Changes, {"files": event.data.get("files")})
    return replaced(state, value) if fits(Changes, value) else state


SNAPSHOTS = Unit(
    key="@snapshots",
    schema=SnapshotsState,
    state_version=1,
    events={*_PAYLOADS, "turn/rewind"},
    init=lambda: SnapshotsState(open=None, trees=None, failures=[], restored=""),
    apply=_apply,
    view=lambda state: state,
    served=False,
)
CHANGES = Unit(
    key="changes",
    schema=Changes,
    state_version=1,
    events={AFTER.name, RESET.name},
    init=lambda: Changes(files=[]),
    apply=_apply_changes,
    view=lambda state: state,
)


def records(events: list[Event]) -> dict[int, AfterData]:
    """By turn."""
    return {e.data["turn"]: AFTER.data(e) for e in events if fits(AfterData, e.data)}
