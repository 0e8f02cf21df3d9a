"""The surface: the events that a model should see, in order, and the messages that they make.

The state holds spans of seqs, not the seqs, so it grows with replacements and not with the log.
A span stands for every surface event within it.
"""

from collections.abc import Callable, Iterable
from typing import NotRequired

from typing_extensions import TypedDict

from acp_projections.event_types import REWIND
from acp_projections.events import Event
from acp_projections.frozen import FrozenList
from acp_projections.messages import message_in
from acp_projections.registry import Unit
from acp_wire.codec import Json

SURFACE_TYPES = frozenset(
    {"user/message", "assistant/message", "tool/result", "system/message", "developer/message"}
)


class Surface(TypedDict):
    generation: int
    spans: list[list[int]]
    extendable: bool
    """Whether an appended node may join the last span: not across a replacing event."""
    dropped: NotRequired[list[list[int]]]
    """What rewinds have taken out of the transcript too."""


def _apply(surface: Surface, event: Event) -> Surface:
    if event.type == REWIND.name:
        return _rewound(surface, event)
    op, spans, node = event.surface_op, surface["spans"], [event.seq, event.seq]
    if op is None:
        return surface
    if op == "append":
        grown = [*spans[:-1], [spans[-1][0], event.seq]] if surface["extendable"] else None
        return {**surface, "spans": grown or [*spans, node], "extendable": True}
    start, end = op.get("start", op.get("startSeq")), op.get("end", op.get("endSeq"))
    first, last = _span_holding(spans, start), _span_holding(spans, end)
    if (first, start) > (last, end):
        raise ValueError(f"the replaced range {start}..{end} runs backwards")
    around = [[spans[first][0], start - 1], node, [end + 1, spans[last][1]]]
    kept = [span for span in around if span[0] <= span[1]]
    return _with_spans(surface, [*spans[:first], *kept, *spans[last + 1 :]])


def _rewound(surface: Surface, event: Event) -> Surface:
    data = REWIND.data(event)
    spans = [*data["surface"], *data["dropped"]]
    if not (data["dropped"] and all(0 <= first <= last < event.seq for first, last in spans)):
        raise ValueError("its spans must lie before it")
    return {**_with_spans(surface, data["surface"]), "dropped": data["dropped"]}


def _with_spans(surface: Surface, spans: list[list[int]]) -> Surface:
    return {**surface, "generation": surface["generation"] + 1, "spans": spans, "extendable": False}


def _span_holding(spans: list[list[int]], seq: int) -> int:
    for index, (first, last) in enumerate(spans):
        if first <= seq <= last:
            return index
    raise ValueError(f"the replaced event {seq} is not on the surface")


SURFACE: Unit[Surface] = Unit(
    key="@surface",
    schema=Surface,
    state_version=1,
    events={*SURFACE_TYPES, REWIND.name},
    init=lambda: Surface(generation=0, spans=[], extendable=False),
    apply=_apply,
    view=lambda surface: surface,
    served=False,
)


def message_of(event: Event) -> Json | None:
    """The message that a surface event stands for. Other events and empty replies give none."""
    if event.type not in SURFACE_TYPES or event.surface_op is None:
        return None
    if event.type == "user/message":
        return event.data
    message = message_in(event.data)
    return message if message.get("content") or event.type == "tool/result" else None


class DerivedMessages:
    """The surface as messages: extended from a watermark, rebuilt on a new generation."""

    def __init__(self, read: Callable[[int, int], Iterable[Event]]) -> None:
        """`read(first, last)` gives the log's events in that range."""
        self._read = read
        self._generation = 0
        self._watermark = -1
        self._messages: list[Json] = FrozenList()

    def of(self, surface: Surface) -> list[Json]:
        if surface["generation"] != self._generation:
            self._generation, self._watermark = surface["generation"], -1
            self._messages = FrozenList()
        unread = [span for span in surface["spans"] if span[1] > self._watermark]
        if unread:
            events = (e for a, b in unread for e in self._read(max(a, self._watermark + 1), b))
            added = [message for message in map(message_of, events) if message is not None]
            self._messages = FrozenList(self._messages + added)
            self._watermark = max(last for _, last in unread)
        return self._messages
