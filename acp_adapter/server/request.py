"""A request of the editor, and the order in which those of one session are admitted."""

from contextlib import ExitStack
from typing import NamedTuple

import anyio
import anyio.lowlevel

from acp_adapter.rpc.peer import Call
from acp_adapter.server.connection import ClientConnection


class Request(NamedTuple):
    client: ClientConnection
    call: Call
    admission: ExitStack
    """The session's next request waits until this is closed, at the latest with the reply."""

    async def admit_next(self) -> None:
        """For a handler that goes on for long, once it has done what later requests must see."""
        await anyio.lowlevel.checkpoint()  # a job that it has started takes its first step
        self.admission.close()


class Admissions:
    """One queue for each session id. A request that finds it empty does not wait at all."""

    def __init__(self) -> None:
        self._last: dict[str, anyio.Event] = {}

    def is_busy(self, session_id: str) -> bool:
        return session_id in self._last

    async def enter(self, session_id: str, admission: ExitStack) -> None:
        before, own = self._last.get(session_id), anyio.Event()
        self._last[session_id] = own

        @admission.callback
        def leave() -> None:
            own.set()
            if self._last[session_id] is own:
                del self._last[session_id]

        if before is not None:
            await before.wait()
