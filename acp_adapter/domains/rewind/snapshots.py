"""Record the session's folder around each turn. No failure here fails a turn."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import anyio.to_thread

from acp_adapter.domains.rewind import changes, restore
from acp_adapter.domains.rewind.git import SnapshotError
from acp_adapter.domains.rewind.place import Missing, Place, objects_of
from acp_adapter.domains.rewind.presence import Presence
from acp_adapter.domains.rewind.repository import Snapshot, make_private_directories
from acp_adapter.domains.rewind.state import (
    AFTER,
    BEFORE,
    FAILED,
    SNAPSHOTS,
    AfterData,
    BeforeData,
    FailedData,
    SnapshotsState,
    Trees,
)
from acp_adapter.domains.rewind.work_tree import TooLarge, why_unfit
from acp_adapter.plugin import Conflict, EndingTurn, OpenedSession, SessionView, Turn

T = TypeVar("T")

_END_SECONDS = 8  # within what the adapter allows a hook at a turn's end
_MOST_FAILURES = 3


def state_of(session: SessionView) -> SnapshotsState:
    state: SnapshotsState = session.state(SNAPSHOTS.key)
    return state


async def in_thread(work: Callable[[], T]) -> T:
    """For work that writes to no file of the user, and so need not be waited for on a cancel."""
    return await anyio.to_thread.run_sync(work, abandon_on_cancel=True)


class Snapshots:
    def __init__(self, are_wanted: bool) -> None:
        self._are_wanted = are_wanted
        self._running: dict[str, Presence] = {}

    def why_off(self, session: SessionView) -> str | None:
        if not self._are_wanted:
            return "Snapshots are turned off."
        final = (f["reason"] for f in state_of(session)["failures"] if f["final"])
        return why_unfit(session.cwd) or next(final, None)

    def why_none(self, session: SessionView) -> str:
        """For a turn that has no snapshots."""
        failures = (failure["reason"] for failure in reversed(state_of(session)["failures"]))
        return self.why_off(session) or next(failures, "No snapshots were taken at the time.")

    def is_in_turn(self, session: SessionView) -> bool:
        return session.session_id in self._running

    async def before_turn(self, turn: Turn) -> None:
        if presence := self._running.pop(turn.session_id, None):
            presence.leave()
        if self.why_off(turn):
            return
        place = Place(turn)
        try:
            make_private_directories(place.presence.parent)
            self._running[turn.session_id] = Presence(place.presence, place.folder)
            await self.catch_up(turn, turn.number - 1)
            snapshot = await in_thread(partial(_take, place))
        except (SnapshotError, OSError) as error:
            await _give_up(turn, error)
        else:
            data = BeforeData(turn=turn.number, repository=place.name, before=snapshot)
            await turn.append(BEFORE.name, data)

    async def after_turn(self, turn: EndingTurn) -> None:
        presence = self._running.pop(turn.session_id)
        try:
            await _close(turn, turn.number, presence)
        except (SnapshotError, OSError) as error:
            await _give_up(turn, error)
        finally:
            presence.leave()

    async def on_open(self, session: OpenedSession) -> None:
        place = Place(session)
        if place.journal.exists() or (
            state_of(session)["open"] and place.has_snapshots(place.name)
        ):
            with suppress(Conflict):  # whoever runs the turn or the rewind sees to it
                async with session.between_turns():
                    await self.catch_up(session, session.value("status")["turn"])

    async def catch_up(self, session: OpenedSession | Turn, last_turn: int) -> None:
        """Take back a rewind that a kill has cut short, and close a turn that one has."""
        if (place := Place(session)).journal.exists():
            await anyio.to_thread.run_sync(restore.settle, place, state_of(session)["restored"])
        if not self.why_off(session):
            await _close(session, last_turn, None)


def _take(place: Place) -> Snapshot:
    with place.locked() as repository:
        return place.take(repository)


async def _close(
    session: OpenedSession | Turn | EndingTurn, turn: int, presence: Presence | None
) -> None:
    state, place = state_of(session), Place(session)
    if (start := state["open"]) and (start["turn"], start["repository"]) == (turn, place.name):
        with suppress(Missing):
            data = await in_thread(partial(_record, place, start, state["trees"], presence))
            await session.append(AFTER.name, data)


def _record(
    place: Place, start: BeforeData, net: Trees | None, presence: Presence | None
) -> AfterData:
    if not place.has_snapshots(place.name):
        raise Missing
    with place.locked(_END_SECONDS) as repository:
        if not (kept := repository.kept(place.session_id)).issuperset(objects_of(start["before"])):
            raise Missing
        after = place.take(repository)
        overlapped = presence is not None and presence.was_overlapped
        data = AfterData(
            turn=start["turn"],
            repository=place.name,
            before=start["before"],
            after=after,
            overlapped=overlapped,
            late=presence is None,
        )
        if made := changes.of_turn(repository, start["before"], after):
            is_here = net is not None and {net["old"], net["new"]} <= kept
            earlier = repository.changes(net["old"], net["new"]) if net and is_here else []
            trees = data["trees"] = changes.combined(repository, earlier, made)
            data["files"] = changes.counted(repository, trees)
            repository.keep(place.session_id, trees=(trees["old"], trees["new"]))
        return data


async def _give_up(turn: Turn | EndingTurn, error: Exception) -> None:
    failures = state_of(turn)["failures"]
    is_final = isinstance(error, TooLarge) or len(failures) + 1 >= _MOST_FAILURES
    await turn.append(FAILED.name, FailedData(reason=str(error), final=is_final))
    if is_final:
        await turn.notice(f"Snapshots are off for this session, so /rewind leaves files. {error}")
    elif not failures:
        await turn.notice(f"The folder could not be recorded for /diff and /rewind. {error}")
