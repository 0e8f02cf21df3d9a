"""The client's end of the connection: requests out, notifications and questions in."""

import logging
import signal
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import anyio
from anyio.abc import TaskGroup

from acp_adapter.client.process import Child
from acp_adapter.rpc.peer import Call, Peer
from acp_adapter.rpc.pipes import Output
from acp_adapter.wakeup import Wakeup
from acp_wire.codec import Json, as_object, as_objects
from acp_wire.errors import INTERNAL_ERROR, METHOD_NOT_FOUND, RpcError
from acp_wire.jsonrpc import Invalid, Notification
from acp_wire.line_buffer import Overlong

logger = logging.getLogger(__name__)

Listener: TypeAlias = Callable[[str, Json], None]
PermissionHandler: TypeAlias = Callable[[Json], Awaitable[str | None]]


class AdapterConnection:
    """Listeners get each notification, with its method's leading underscore taken off."""

    def __init__(
        self, child: Child, tasks: TaskGroup, on_permission: PermissionHandler | None
    ) -> None:
        self.peer = Peer(Output(child.stdin), self, tasks)
        self._tasks = tasks
        self.listeners: list[Listener] = []
        self._on_permission = on_permission
        self._questions: dict[anyio.CancelScope, object] = {}
        self._heard = Wakeup()
        self._gone: RpcError | None = None
        tasks.start_soon(self.peer.output.run)
        tasks.start_soon(self._listen, child)

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        self.listeners.append(listener)
        try:
            yield
        finally:
            self.listeners.remove(listener)

    def start_soon(self, work: Callable[..., Coroutine[Any, Any, None]], *args: object) -> None:
        """Run `work` until it ends or the adapter is stopped. Raises once the adapter is gone."""
        if self._gone is not None:
            raise self._gone
        self._tasks.start_soon(work, *args)

    async def wait(self) -> None:
        """Wait until anything may have changed. Raises once the adapter is gone."""
        if self._gone is not None:
            raise self._gone
        await self._heard.wait()

    def hang_up(self, reason: str) -> None:
        self._gone = self._gone or RpcError(INTERNAL_ERROR, reason)
        self.peer.hang_up(self._gone)
        self.peer.output.close()
        self.end_batch()

    def cancel(self, session_id: str) -> None:
        """ACP has a client that cancels answer the open permission requests itself."""
        self.peer.notify("session/cancel", {"sessionId": session_id})
        for question, asked_in in self._questions.items():
            if asked_in == session_id:
                question.cancel()

    async def answer(self, call: Call) -> Any:
        if call.method != "session/request_permission":
            raise RpcError(METHOD_NOT_FOUND, f"This client does not offer {call.method}.")
        request, choice = as_object(call.params), None
        with anyio.CancelScope() as question:
            call.on_withdraw = lambda _: question.cancel()
            self._questions[question] = request.get("sessionId")
            try:
                choice = await self._on_permission(request) if self._on_permission else None
            finally:
                del self._questions[question]
            choice = _rejection(request) if choice is None else choice
        if choice is None:
            return {"outcome": {"outcome": "cancelled"}}
        return {"outcome": {"outcome": "selected", "optionId": choice}}

    def on_notification(self, notification: Notification) -> None:
        for listener in list(self.listeners):
            listener(notification.method.removeprefix("_"), as_object(notification.params))

    def refuse(self, invalid: Invalid, line: bytes | Overlong) -> bool:
        logger.warning("The adapter wrote a line that is no message: %s", invalid.error)
        return False

    def end_batch(self) -> None:
        self._heard.fire()

    async def ready(self) -> None:
        """Always: to stop reading while a request waits for its reply would be a deadlock."""

    async def _listen(self, child: Child) -> None:
        await self.peer.listen(child.stdout)
        status = await child.process.wait()
        self.hang_up(f"The adapter {_ending(status)}. See what it wrote to stderr.")


def _ending(status: int) -> str:
    names = {-number.value: number.name for number in signal.Signals}
    return f"was ended by {names[status]}" if status in names else f"exited with status {status}"


def _rejection(request: Json) -> str | None:
    options = as_objects(request.get("options"))
    return next((o.get("optionId") for o in options if o.get("kind") == "reject_once"), None)
