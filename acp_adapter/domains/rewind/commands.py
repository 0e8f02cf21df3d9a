"""`/rewind` and `session.rewind`."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Annotated, Any, NamedTuple, NotRequired, cast

import anyio
import anyio.to_thread
from annotated_types import Ge

from acp_adapter.domains.rewind import restore
from acp_adapter.domains.rewind.git import SnapshotError
from acp_adapter.domains.rewind.place import Missing, Place
from acp_adapter.domains.rewind.restore import Outcome, named
from acp_adapter.domains.rewind.snapshots import Snapshots, state_of
from acp_adapter.domains.rewind.state import AFTER, Restored, records
from acp_adapter.domains.rewind.work_tree import why_unfit
from acp_adapter.plugin import Conflict, Empty, Invocation, SessionRef, fits

HINT = "[TURN|undo] [--keep-files] [--force]"
_ELSEWHERE = "The snapshots are of another folder."

Restoring = Callable[[], Outcome]
Commit = Callable[[str, Mapping[str, Any]], Awaitable[int]]


class RewindParams(SessionRef):
    turn: Annotated[int, Ge(1)]
    files: NotRequired[bool]
    force: NotRequired[bool]


class _Plan(NamedTuple):
    line: str
    commit: Commit
    restoring: Restoring | None = None
    remark: str = ""
    prompt: str = ""


class Rewinds:
    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots = snapshots

    async def command(self, call: Invocation) -> str:
        words = call.args.lower().split()
        files, force = "--keep-files" not in words, "--force" in words
        match [word for word in words if word not in ("--keep-files", "--force")]:
            case []:
                planning = partial(self._rewind, call, None, files, force)
            case [number] if number.isascii() and number.isdigit():
                planning = partial(self._rewind, call, int(number), files, force)
            case ["undo"]:
                planning = partial(self._undo, call, files, force)
            case _:
                raise ValueError(f"Write it as /rewind {HINT}")
        try:
            plan, report = await self._run(call, planning, reports_in_line=False)
        except restore.Refused as refusal:
            advice = "Add --force to overwrite them, or --keep-files to leave all files alone."
            raise ValueError(f"{refusal} {advice}") from None
        again = f"The prompt was:\n\n{plan.prompt}" if plan.prompt else ""
        return "\n\n".join(filter(None, (*report, again)))

    async def method(self, call: Invocation, params: RewindParams) -> Empty:
        files, force = params.get("files", True), params.get("force", False)
        planning = partial(self._rewind, call, params["turn"], files, force)
        try:
            await self._run(call, planning, reports_in_line=True)
        except restore.Refused as refusal:
            raise Conflict(f"{refusal} Set force to overwrite them, or files to false.") from None
        return {}

    async def _run(
        self, call: Invocation, planning: Callable[[], Awaitable[_Plan]], reports_in_line: bool
    ) -> tuple[_Plan, list[str]]:
        async with call.between_turns():
            try:
                await self._snapshots.catch_up(call, call.value("status")["turn"])
                plan = await planning()
                with anyio.CancelScope(shield=True):  # once begun, it is finished or taken back
                    report = await _carry_out(call, plan, reports_in_line)
                return plan, report
            except SnapshotError as error:
                raise Conflict(f"Nothing was rewound. {error}") from error

    async def _rewind(
        self, call: Invocation, number: int | None, files: bool, force: bool
    ) -> _Plan:
        timeline, place = await call.timeline(), Place(call)
        dropped = timeline.turns[-1:] if number is None else timeline.since(number)
        if not dropped:
            raise Conflict("There is no turn to rewind.")
        first, last = dropped[0], dropped[-1]
        span = f"turn {last.number}" if first is last else f"turns {first.number} to {last.number}"
        plan = _Plan(f"Rewound {span}.", partial(call.rewind, first), prompt=first.prompt)
        if not files:
            return plan._replace(remark="The files were kept as they are.")
        known = records(await call.events(AFTER.name))
        recorded = [known[turn.number] for turn in dropped if turn.number in known]
        here = [record for record in recorded if record["repository"] == place.name]
        if reason := why_unfit(place.folder) if here else self._why_none(call, bool(recorded)):
            return plan._replace(remark=_not_restored(reason))
        if lacking := {turn.number for turn in dropped} - {record["turn"] for record in here}:
            numbers = ", ".join(map(str, sorted(lacking)))
            plan = plan._replace(
                remark=f"These turns have no snapshots, so their files stay: {numbers}."
            )
        return plan._replace(restoring=partial(restore.rewind, place, here, force))

    async def _undo(self, call: Invocation, files: bool, force: bool) -> _Plan:
        if (event := (await call.timeline()).rewind) is None:
            raise Conflict(
                "There is no rewind to undo. One can be undone until the next turn starts."
            )
        plan = _Plan("The rewind is undone.", partial(call.undo_rewind, event))
        done, place = cast(Restored, event.data.get("details")), Place(call)
        if not (files and fits(Restored, done) and done["old"] != done["new"]):
            return plan._replace(remark="No file was changed.")
        if reason := why_unfit(place.folder) if done["repository"] == place.name else _ELSEWHERE:
            return plan._replace(remark=_not_restored(reason))
        return plan._replace(restoring=partial(restore.undo, place, done, force))

    def _why_none(self, call: Invocation, are_elsewhere: bool) -> str:
        return _ELSEWHERE if are_elsewhere else self._snapshots.why_none(call)


async def _carry_out(call: Invocation, plan: _Plan, reports_in_line: bool) -> list[str]:
    details: Mapping[str, Any] = {}
    report = [plan.remark] if plan.remark else []
    try:
        if plan.restoring is not None:
            try:
                outcome = await anyio.to_thread.run_sync(plan.restoring)
                details, report = outcome.details, [*_report(outcome), *report]
            except Missing as reason:
                report = [_not_restored(str(reason))]
        await plan.commit(" ".join([plan.line, *report * reports_in_line]), details)
    finally:
        await anyio.to_thread.run_sync(restore.settle, Place(call), state_of(call)["restored"])
    return report


def _report(outcome: Outcome) -> list[str]:
    groups = {
        "Restored": [change.path for change in outcome.changes if change.new],
        "Removed": [change.path for change in outcome.changes if not change.new],
    }
    lines = [f"{verb} {named(paths, len(paths))}." for verb, paths in groups.items() if paths]
    return [*(lines or ["No file was changed."]), *restore.reasons("Left alone", outcome.spared)]


def _not_restored(reason: str) -> str:
    return f"Files were not restored. {reason}"
