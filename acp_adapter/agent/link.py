"""The connection to one agent process. It routes the agent's messages to their sessions."""

import logging
import os
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

import anyio
from anyio.abc import TaskGroup

from acp_adapter.agent.process import AgentFailure, Process
from acp_adapter.agent.secrets import Secrets
from acp_adapter.rpc.peer import Call, Peer
from acp_adapter.rpc.pipes import Lines, Output
from acp_adapter.store.base import Lease
from acp_wire.codec import Json, as_object, as_text
from acp_wire.errors import INTERNAL_ERROR, NOT_FOUND, PARSE_ERROR, RpcError
from acp_wire.jsonrpc import Invalid, Notification, id_in_head
from acp_wire.line_buffer import Overlong
from acp_wire.models import FRAMES

logger = logging.getLogger(__name__)

EXIT_SECONDS = 3.0
_SNAPSHOT_SECONDS = 0.2  # lets the keeper note the tree before a signal breaks it up
_DRAIN_SECONDS = 1
_MOST_EARLY = 10_000


class Recipient(Protocol):
    """One of the agent's sessions, or the editor for what names none."""

    def on_notification(self, notification: Notification) -> None: ...

    async def answer(self, call: Call) -> Any: ...

    async def ready(self) -> None: ...


class RoutedSession(Recipient, Protocol):
    def take_chunks(self, lines: Lines) -> int: ...

    def flush(self) -> None: ...

    def close(self) -> None: ...


class Link:
    def __init__(self, process: Process, secrets: Secrets, editor: Recipient) -> None:
        self.name = ""
        self.greeting: Json = {}
        self.sessions: dict[str, RoutedSession] = {}
        self.leases: dict[str, Lease] = {}
        """Of its bindings, until the process has exited."""
        self.gone = anyio.Event()
        self.tasks: TaskGroup = anyio.create_task_group()
        self.peer = Peer(Output(process.stdin), self, self.tasks)
        self._process = process
        self._secrets = secrets
        self._editor = editor
        self._ending = anyio.Event()
        self._grace = EXIT_SECONDS
        self._abandoned = False
        self._latest: RoutedSession | None = None
        self._opening = 0
        self._early: list[Notification] = []

    @property
    def alive(self) -> bool:
        return self._process.running and not self._ending.is_set()

    def offers(self, capability: str) -> bool:
        capabilities = as_object(self.greeting.get("agentCapabilities"))
        if capability == "load":
            return capabilities.get("loadSession") is True
        return as_object(capabilities.get("sessionCapabilities")).get(capability) is not None

    async def request(self, method: str, params: Any, on_behalf_of: Call | None = None) -> Any:
        self._secrets.learn(method, params)
        return await self.peer.request(method, params, on_behalf_of)

    async def new_session(
        self, params: Json, adopt: Callable[[Json], RoutedSession], call: Call | None = None
    ) -> Json:
        """Updates that come before the reply has told us the id are kept for that session."""
        self._opening += 1
        try:
            reply = as_object(await self.request("session/new", params, call))
            if not (id := as_text(reply.get("sessionId"))):
                raise RpcError(INTERNAL_ERROR, "The agent's reply to session/new has no sessionId.")
            if id in self.sessions:
                advice = "It gave the id of a session that is open. Close that one first."
                raise RpcError(INTERNAL_ERROR, f"The agent serves one session at a time. {advice}")
            self.sessions[id] = adopt(reply)
            return reply
        finally:
            self._opening -= 1
            early, self._early = self._early, []
            for notification in early:
                self.on_notification(notification)
            self.end_batch()

    def stop(self) -> None:
        self._ending.set()

    def abandon(self, failure: AgentFailure) -> None:
        """Fail all that waits for this process, hear no more from it, and stop it at once."""
        self._abandoned, self._grace, self._latest = True, _SNAPSHOT_SECONDS, None
        self.peer.hang_up(failure)
        self.stop()

    async def run(self) -> None:
        process, writing = self._process, anyio.CancelScope()

        async def write() -> None:
            with writing:
                await self.peer.output.run()

        try:
            async with self.tasks:
                drained = [
                    self._start(
                        lambda: self.peer.listen(process.stdout, self._express), ends_link=True
                    ),
                    self._start(process.relay_stderr, ends_link=False),
                ]
                self._start(process.wait, ends_link=True)
                written = self._start(write, ends_link=True)
                await self._ending.wait()
                self.peer.output.close()
                writing.cancel()
                await written.wait()
                await process.stop(self._grace)
                with anyio.move_on_after(_DRAIN_SECONDS):
                    for done in drained:
                        await done.wait()
                self.peer.hang_up(process.failure())
                self.tasks.cancel_scope.cancel()
        finally:
            os.close(process.stdout)
            for session in list(self.sessions.values()):
                session.close()
            for lease in self.leases.values():
                lease.release()
            self.gone.set()

    def on_notification(self, notification: Notification) -> None:
        # Frames speak for the log. An agent that is itself an adapter speaks of another log.
        if self._abandoned or notification.method.removeprefix("_") in FRAMES:
            return
        params = notification.params
        id = params.get("sessionId") if isinstance(params, dict) else None
        if not isinstance(id, str):
            self.end_batch()
            self._editor.on_notification(notification)
        elif session := self.sessions.get(id):
            if session is not self._latest:
                self.end_batch()
                self._latest = session
            session.on_notification(notification)
        elif self._opening and len(self._early) < _MOST_EARLY:
            self._early.append(notification)

    async def answer(self, call: Call) -> Any:
        params = as_object(call.params)
        if origin := self.peer.origin_of(params.get("requestId")):
            call.params = {**params, "requestId": origin.id}
        id = params.get("sessionId")
        if isinstance(id, str) and id in self.sessions and not self._abandoned:
            return await self.sessions[id].answer(call)
        if self._abandoned or (id is not None and not self._opening):
            raise RpcError(NOT_FOUND, "That session is not open in the editor.")
        return await self._editor.answer(call)

    def refuse(self, invalid: Invalid, line: bytes | Overlong) -> bool:
        if isinstance(line, Overlong):
            logger.warning("A line of the agent was dropped. %s", invalid.error)
        else:
            text = self._secrets.redact(line.decode(errors="replace").strip())
            logger.warning("The agent printed what is not JSON-RPC: %.2000r", text)
            if invalid.error.code == PARSE_ERROR and (id := id_in_head(line)) is not None:
                self.peer.reply(id, invalid.error)
        return invalid.id is not None

    def end_batch(self) -> None:
        if self._latest is not None:
            self._latest.flush()

    async def ready(self) -> None:
        await (self._latest or self._editor).ready()

    def _express(self, lines: Lines) -> int:
        return 0 if self._latest is None else self._latest.take_chunks(lines)

    def _start(self, work: Callable[[], Awaitable[None]], ends_link: bool) -> anyio.Event:
        done = anyio.Event()

        async def run() -> None:
            await work()
            done.set()
            if ends_link:
                self.stop()

        self.tasks.start_soon(run)
        return done
