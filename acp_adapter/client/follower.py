"""Keeps a mirror in step with the host: frames in, pages read, gaps filled."""

from collections.abc import Callable
from typing import Any

from acp_adapter.client.connection import AdapterConnection
from acp_adapter.client.mirror import Mirror
from acp_wire.codec import Json
from acp_wire.errors import NOT_FOUND, RpcError
from acp_wire.models import FRAMES


class Follower:
    def __init__(self, connection: AdapterConnection, session_id: str) -> None:
        self.session_id = session_id
        self.mirror = Mirror()
        self.stopped: RpcError | None = None
        self.on_stop: Callable[[], object] = lambda: None
        self._connection = connection
        self._filling_gap = True  # `start` reads the first tail page
        self._failure: RpcError | None = None

    async def start(self) -> None:
        self._connection.listeners.append(self._hear)
        try:
            await self._connection.peer.request("session.subscribe", {"sessionId": self.session_id})
            await self._fill_gap()
        except BaseException:
            self.stop()
            raise

    async def resume(self) -> None:
        """Follow in a new process. All that was missed is read, so that no older page is lost."""
        self._filling_gap = True
        try:
            await self._connection.peer.request("session.subscribe", {"sessionId": self.session_id})
            page = await self._history()
            while not self.mirror.joins(page):
                older = await self._history(beforeSeq=page["events"][0]["seq"])
                page |= {"events": older["events"] + page["events"], "hasMore": older["hasMore"]}
            self._add_tail(page)
        except RpcError as error:
            if error.code != NOT_FOUND:
                raise
            self.stop("deleted")
        finally:
            self._filling_gap = False

    def stop(self, how: str = "closed") -> None:
        if self.stopped is None:
            self.stopped = RpcError(NOT_FOUND, f"Session {self.session_id} was {how}.")
            self._connection.listeners.remove(self._hear)
            self.on_stop()
            self._connection.end_batch()

    def check_following(self) -> None:
        if self.stopped is not None:
            raise self.stopped

    async def wait(self) -> None:
        """Wait until the mirror may have changed. Raises if it no longer can."""
        self.check_following()
        if self._failure is not None:
            raise self._failure
        await self._connection.wait()

    async def catch_up(self) -> None:
        """Frames may trail a reply. The shortest tail page most often has all that they bring."""
        if self.stopped is None:
            page = await self._history(maxMessages=1)
            self._add_tail(page if self.mirror.joins(page) else await self._history())

    async def read_older(self, max_messages: int) -> None:
        if self.mirror.has_more:
            before = self.mirror.first_seq
            page = await self._history(beforeSeq=before, maxMessages=max_messages)
            self.mirror.add_older(before, page)
            self._connection.end_batch()

    async def _history(self, **params: int) -> Any:
        self.check_following()
        page = {"sessionId": self.session_id, "stream": False, **params}
        return await self._connection.peer.request("session.history", page)

    def _add_tail(self, page: Json) -> None:
        self.mirror.add_tail(page)
        self._failure = None
        self._connection.end_batch()

    def _hear(self, method: str, params: Json) -> None:
        if method not in FRAMES or params.get("sessionId") != self.session_id:
            return
        if method == "session/deleted":
            self.stop("deleted")
            return
        self.mirror.add_frame(method, params)
        if self.mirror.has_gap and not self._filling_gap:
            self._filling_gap = True
            self._connection.start_soon(self._fill_gap_unattended)

    async def _fill_gap(self) -> None:
        try:
            while True:
                before = self.mirror.last_seq
                self._add_tail(await self._history())
                if not self.mirror.has_gap or self.mirror.last_seq == before:
                    return
        finally:
            self._filling_gap = False

    async def _fill_gap_unattended(self) -> None:
        try:
            await self._fill_gap()
        except RpcError as error:
            self._failure = error
            self._connection.end_batch()
