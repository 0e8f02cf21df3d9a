"""A client's copy of a session: its values, and an unbroken run of its newest events."""

from collections.abc import Mapping
from typing import Any

from acp_adapter.client.overlay import Overlay
from acp_adapter.client.values import ValueStore
from acp_projections.transcript import Event, Transcript


class Mirror:
    """Takes pages and frames in any order and says when the tail page is needed. No I/O."""

    def __init__(self) -> None:
        self.values = ValueStore()
        self.flow = Transcript()
        self.overlay = Overlay()
        self.has_more = False
        self.first_seq = 0
        self.last_seq = -1
        self._announced_seq = -1
        self._early: dict[int, Event] = {}
        # Kept so that the flow can be built again behind an older page.
        self._settled: list[Event] = []
        self._stream: list[Event] = []

    @property
    def has_gap(self) -> bool:
        """Whether the log is known to hold events that never arrived."""
        return self._announced_seq > self.last_seq

    def add_frame(self, method: str, params: Mapping[str, Any]) -> None:
        """Take a frame, named without the leading underscore."""
        if method == "session/projection":
            self.values.apply(params)
        elif method == "session/subscribed":
            self._announced_seq = max(self._announced_seq, params["lastSeq"])
        elif method == "session/event" and (seq := params["event"]["seq"]) > self.last_seq:
            self._announced_seq = max(self._announced_seq, seq)
            self._early[seq] = params["event"]
            self._catch_up()

    def joins(self, page: Mapping[str, Any]) -> bool:
        """Whether a tail page reaches back to what is held."""
        return not page["hasMore"] or page["events"][0]["seq"] <= self.last_seq + 1

    def add_tail(self, page: Mapping[str, Any]) -> None:
        """Take the tail page. If it does not join what is held, start over from it."""
        if "projections" in page:
            self.values.seed(page["projections"])
        events = page["events"]
        if not self.joins(page):
            self.flow, self._settled, self._stream = Transcript(), [], []
            self.overlay = Overlay()
            self.has_more, self.first_seq = True, events[0]["seq"]
        for event in events:
            if event["seq"] > self.last_seq:
                self._append(event)
        self._early = {seq: e for seq, e in self._early.items() if seq > self.last_seq}
        self._catch_up()

    def add_older(self, before_seq: int, page: Mapping[str, Any]) -> None:
        """Take the page before `before_seq`, unless the start has moved since it was asked for."""
        if before_seq != self.first_seq:
            return
        self.has_more = page["hasMore"]
        self.first_seq = page["events"][0]["seq"] if self.has_more else 0
        self._settled[:0] = page["events"]
        events = sorted(self._settled + self._stream, key=lambda event: event["seq"])
        self.flow, self.overlay, old = Transcript(events), Overlay(events), self.overlay
        self.overlay.keep_live(old)

    def _catch_up(self) -> None:
        while self.last_seq + 1 in self._early:
            self._append(self._early.pop(self.last_seq + 1))

    def _append(self, event: Event) -> None:
        self.last_seq = event["seq"]
        self.flow.add(event)
        self.overlay.add(event)
        (self._stream if event["type"] == "acp/update" else self._settled).append(event)
        if event["type"] in ("assistant/message", "turn/end"):
            self._stream = []
