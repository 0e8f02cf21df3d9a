"""Sorts what the editor sends: ours to answer, or the agent's."""

import logging
from contextlib import suppress
from typing import Any

import anyio
from anyio.abc import TaskGroup

from acp_adapter.agent import capabilities
from acp_adapter.agent.spawn import Spawned
from acp_adapter.rpc.peer import Call, Peer
from acp_adapter.rpc.pipes import Output
from acp_adapter.server import dispatch, passing
from acp_adapter.server.options import Options
from acp_adapter.server.window import Window
from acp_adapter.session.sessions import Sessions
from acp_wire import acp
from acp_wire.codec import Json, as_object
from acp_wire.errors import RpcError
from acp_wire.jsonrpc import Invalid, Notification
from acp_wire.line_buffer import Overlong
from acp_wire.validation import check_params

logger = logging.getLogger(__name__)

_GREETING_SECONDS = 60  # a launcher may have to download the agent first


class Connection:
    def __init__(
        self,
        options: Options,
        spawned: Spawned | OSError | None,
        sessions: Sessions,
        output: Output,
        tasks: TaskGroup,
    ) -> None:
        self.window = Window(options, spawned, sessions, Peer(output, self, tasks), tasks)
        self.greeted = anyio.Event()

    async def answer(self, call: Call) -> Any:
        if call.method == "initialize":
            return await self._initialize(call.params)
        if route := dispatch.route_for(self.window, call.method):
            return await dispatch.admit(self.window, call, route)
        return await passing.pass_request(self.window, call)

    def on_notification(self, notification: Notification) -> None:
        self.window.tasks.start_soon(self._act_on, Call(None, *notification))

    def refuse(self, invalid: Invalid, line: bytes | Overlong) -> bool:
        return True

    def end_batch(self) -> None:
        """Each notification is acted on by itself."""

    async def ready(self) -> None:
        await self.window.ready()

    async def _act_on(self, call: Call) -> None:
        try:
            if route := dispatch.route_for(self.window, call.method):
                await dispatch.admit(self.window, call, route)
            else:
                await passing.pass_notification(self.window, call)
        except RpcError as error:
            logger.warning("The notification %.80r failed with %d.", call.method, error.code)
        except Exception:
            logger.exception("The notification %.80r failed.", call.method)

    async def _initialize(self, params: Any) -> Json:
        window, greeting = self.window, {}
        members = as_object(params)
        # An editor is waiting, so pydantic is imported only if there is a fault to describe.
        if type(members.get("protocolVersion")) is not int:
            check_params(acp.InitializeParams, params or {})
        window.initialize = members
        if window.agent is not None:
            window.agent.initialize = members
            with anyio.move_on_after(_GREETING_SECONDS), suppress(RpcError):
                greeting = (await window.agent.link()).greeting
        self.greeted.set()
        served = window.sessions.plugins.units.served_keys() if window.options.projections else []
        return capabilities.for_editor(greeting, served)
