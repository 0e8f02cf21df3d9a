"""Take a conversation back by appending to its log, and take that back."""

from collections.abc import Mapping
from typing import Any

from acp_adapter.session import checkpoints
from acp_adapter.session.event_log import EventLog, LogWriter
from acp_projections import Event, Fold, freeze
from acp_projections.event_types import REWIND, RewindData
from acp_projections.surface import SURFACE
from acp_projections.timeline import TIMELINE_TYPES, PastTurn, Timeline, is_dropped, timeline


def events_of_types(log: EventLog, types: frozenset[str]) -> list[Event]:
    rows = log.rows(0, log.last_seq, settled=True)
    return [event for row in rows if row.type in types for event in row.events()]


def timeline_of(log: EventLog) -> Timeline:
    dropped = log.state(SURFACE.key).get("dropped", [])
    events = events_of_types(log, TIMELINE_TYPES)
    return timeline(event for event in events if not is_dropped(event.seq, dropped))


def as_of(log: EventLog, seq: int) -> EventLog:
    """The log with the values that it had after that event."""
    past = log.copy()
    past.fold, past.last_seq = Fold(), seq
    checkpoints.restore(log.store, log.info.key, past.fold, [*log.plugins.units], seq)
    return past


def rewind(
    writer: LogWriter,
    past: EventLog,
    turn: PastTurn,
    before: int,
    text: str,
    details: Mapping[str, Any],
) -> int:
    """`before` is the seq ahead of the command that asks for it, which stays in sight."""
    span = [turn.first, max(before, writer.work["settledSeq"])]
    dropped = [*writer.state(SURFACE.key).get("dropped", []), span]
    data = _data(past, dropped, text, details)
    return _append(writer, past, {**data, "turn": turn.number, "prompt": turn.prompt})


def undo(
    writer: LogWriter, past: EventLog, event: Event, text: str, details: Mapping[str, Any]
) -> int:
    span = REWIND.data(event)["dropped"][-1]
    others = [other for other in writer.state(SURFACE.key)["dropped"] if other != span]
    data = _data(past, [*others, [event.seq, event.seq]], text, details)
    return _append(writer, past, {**data, "undoes": event.seq})


def _data(
    past: EventLog, dropped: list[list[int]], text: str, details: Mapping[str, Any]
) -> RewindData:
    surface = past.state(SURFACE.key)["spans"]
    return RewindData(text=text, dropped=dropped, surface=surface, details=freeze(dict(details)))


def _append(writer: LogWriter, past: EventLog, data: RewindData) -> int:
    writer.saves_states = True
    seq = writer.add(REWIND(data))
    for hook in writer.log.plugins.rewind_hooks:
        writer.run_hook(hook, past)
    return seq
