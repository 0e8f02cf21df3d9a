"""A session's foreground and background work, which ACP 2 reports with `state_update`."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from acp_conformance.agent.channel import Json

END_TURN = {"stopReason": "end_turn"}
CANCELLED = {"stopReason": "cancelled"}


class Activity:
    """Publishes each change. Turns that overlap are one piece of work, with one `idle`."""

    def __init__(self, publish: Callable[[Json], None]) -> None:
        self._publish = publish
        self._lock = threading.RLock()
        self._turns: set[object] = set()
        self._blocked: set[object] = set()
        self._background: list[Json] = []
        self._ending: Json = END_TURN

    def begin(self, turn: object) -> None:
        with self._change():
            self._turns.add(turn)

    def end(self, turn: object, ending: Json) -> None:
        with self._change():
            self._turns.discard(turn)
            self._blocked.discard(turn)
            if ending != END_TURN:
                self._ending = ending

    def set_blocked(self, turn: object, blocked: bool) -> None:
        with self._change():
            self._blocked = self._blocked | {turn} if blocked else self._blocked - {turn}

    def set_background(self, work: Json, running: bool) -> None:
        with self._change():
            if running and work not in self._background:
                self._background.append(work)
            elif not running and work in self._background:
                self._background.remove(work)

    def report(self) -> None:
        with self._lock:
            self._publish(self._snapshot())

    def _snapshot(self) -> Json:
        busy = "requires_action" if self._turns <= self._blocked else "running"
        return {"state": busy if self._turns else "idle", "background": list(self._background)}

    @contextmanager
    def _change(self) -> Iterator[None]:
        with self._lock:
            before = self._snapshot()
            yield
            after = self._snapshot()
            if before["state"] != after["state"] == "idle":
                after, self._ending = after | self._ending, END_TURN
            if after != before:
                self._publish(after)
