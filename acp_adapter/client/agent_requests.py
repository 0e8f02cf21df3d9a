"""What the agent asks of the client: permission, files and terminals."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import anyio
from anyio.abc import TaskGroup

from acp_adapter.client.terminals import TerminalHandler, Terminals
from acp_adapter.rpc.peer import Call
from acp_wire.acp import PERMISSION
from acp_wire.codec import Json, as_object, as_objects, as_text
from acp_wire.errors import INTERNAL_ERROR, METHOD_NOT_FOUND, NOT_FOUND, RpcError

PermissionHandler: TypeAlias = Callable[[Json], Awaitable[str | None]]


@dataclass
class AgentRequests:
    on_permission: PermissionHandler | None
    read_file: Callable[[str], Awaitable[str]] | None
    write_file: Callable[[str, str], Awaitable[object]] | None
    run_terminal: TerminalHandler | None
    terminals: Terminals = field(default_factory=Terminals)
    _questions: dict[anyio.CancelScope, object] = field(default_factory=dict)

    @property
    def capabilities(self) -> Json:
        files = {"readTextFile": bool(self.read_file), "writeTextFile": bool(self.write_file)}
        offered = {"fs": any(files.values()) and files, "terminal": bool(self.run_terminal)}
        return {name: value for name, value in offered.items() if value}

    async def answer(self, call: Call, tasks: TaskGroup, on_change: Callable[[], None]) -> Any:
        method, request = call.method, as_object(call.params)
        if method == PERMISSION:
            return await self._permit(call)
        if method == "terminal/create" and self.run_terminal:
            return self.terminals.create(request, self.run_terminal, tasks, on_change)
        if method.startswith("terminal/") and self.run_terminal:
            return await self.terminals.answer(method, request)
        try:
            if method == "fs/read_text_file" and self.read_file:
                return {"content": _excerpt(await self.read_file(request["path"]), request)}
            if method == "fs/write_text_file" and self.write_file:
                await self.write_file(request["path"], request["content"])
                return {}
        except (OSError, UnicodeError) as error:
            code = NOT_FOUND if isinstance(error, FileNotFoundError) else INTERNAL_ERROR
            raise RpcError(code, str(error)) from error
        raise RpcError(METHOD_NOT_FOUND, f"This client does not offer {method}.")

    def cancel(self, session_id: str) -> None:
        """ACP has a client that cancels answer the open permission requests itself."""
        for question, asked_in in self._questions.items():
            if asked_in == session_id:
                question.cancel()

    async def _permit(self, call: Call) -> Json:
        request, choice = as_object(call.params), None
        with anyio.CancelScope() as question:
            call.on_withdraw = lambda _: question.cancel()
            self._questions[question] = request.get("sessionId")
            try:
                choice = await self.on_permission(request) if self.on_permission else None
            finally:
                del self._questions[question]
            choice = _rejection(request) if choice is None else choice
        if choice is None:
            return {"outcome": {"outcome": "cancelled"}}
        return {"outcome": {"outcome": "selected", "optionId": choice}}


def _rejection(request: Json) -> str | None:
    options = as_objects(request.get("options"))
    return next((o.get("optionId") for o in options if o.get("kind") == "reject_once"), None)


def _excerpt(text: str, request: Json) -> str:
    """The lines that the agent asked for, which count from 1."""
    start = max(request.get("line") or 1, 1) - 1
    return "".join(re.split(r"(?<=\n)", as_text(text))[start:][: request.get("limit")])
