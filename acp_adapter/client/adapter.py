"""Start an adapter, and open its sessions."""

import os
import sys
from collections import deque
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any, NamedTuple

import anyio

from acp_adapter.client.connection import AdapterConnection, PermissionHandler
from acp_adapter.client.follower import Follower
from acp_adapter.client.process import run_child
from acp_adapter.client.session import Session
from acp_wire.acp import PROTOCOL_VERSION
from acp_wire.codec import Json
from acp_wire.models import FRAMES

# -P: modules in the current folder, which may be anyone's project, are not imported.
_THIS_ADAPTER = (sys.executable, "-P", "-m", "acp_adapter")


class Frame(NamedTuple):
    """A notification of a subscription, such as `session/event` or `session/projection`."""

    method: str
    params: Json


class Adapter:
    """A running adapter. Get one from `spawn`. Whatever it refuses raises `RpcError`."""

    def __init__(self, connection: AdapterConnection, pid: int, initialized: Json) -> None:
        self.pid = pid
        self.initialized = initialized
        """The reply to `initialize`."""
        self._connection = connection
        self._sessions: dict[str, Session] = {}

    async def new_session(
        self, cwd: str | os.PathLike[str] = ".", mcp_servers: Sequence[Json] = (), **more: Any
    ) -> Session:
        params = {"cwd": os.path.abspath(cwd), "mcpServers": list(mcp_servers), **more}
        opening = await self.call("session/new", params)
        session = await self._follow(opening["sessionId"])
        session.opening = opening
        return session

    async def open_session(
        self,
        session_id: str,
        cwd: str | os.PathLike[str] | None = None,
        mcp_servers: Sequence[Json] = (),
        **more: Any,
    ) -> Session:
        """Resume a stored session, by default in the folder where it began."""
        params = {"sessionId": session_id, "mcpServers": list(mcp_servers), **more}
        if cwd is not None:
            params["cwd"] = os.path.abspath(cwd)
        opening = await self.call("session/resume", params)
        session = self._sessions.get(session_id) or await self._follow(session_id)
        session.opening = opening
        return session

    async def call(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        """Call any method, standard or extension, and return its result."""
        return await self._connection.peer.request(method, dict(params or {}))

    @contextmanager
    def frames(self) -> Iterator[AsyncIterator[Frame]]:
        """Every frame that arrives inside the block, of any session. Subscribe inside it."""
        unread: deque[Frame] = deque()

        def keep(method: str, params: Json) -> None:
            if method in FRAMES:
                unread.append(Frame(method, params))

        async def read() -> AsyncIterator[Frame]:
            while True:
                while unread:
                    yield unread.popleft()
                await self._connection.wait()

        with self._connection.listening(keep):
            yield read()

    async def _follow(self, session_id: str) -> Session:
        follower = Follower(self._connection, session_id)
        await follower.start()
        if session_id in self._sessions:  # another task has opened it meanwhile
            follower.stop()
        else:
            follower.on_stop = partial(self._sessions.pop, session_id)
            self._sessions[session_id] = Session(self._connection, follower)
        return self._sessions[session_id]


@asynccontextmanager
async def spawn(
    agent: Sequence[str] = (),
    *,
    store: str | os.PathLike[str] | None = None,
    plugins: Sequence[str] = (),
    args: Sequence[str] = (),
    on_permission: PermissionHandler | None = None,
    command: Sequence[str] = _THIS_ADAPTER,
    env: Mapping[str, str] | None = None,
    stderr: int | None = None,
    capabilities: Mapping[str, Any] | None = None,
) -> AsyncIterator[Adapter]:
    """Run an adapter for the length of the block. Leaving cancels its turns and waits for it.

    `on_permission` gets the params of `session/request_permission` and returns an `optionId`,
    or None to reject. Without it every request is rejected. `stderr` is a file descriptor for the
    adapter's and the agent's diagnostics, by default the caller's own. `capabilities` are
    further `clientCapabilities`.
    """
    lists = {"agent": agent, "plugins": plugins, "args": args, "command": command}
    for name, words in lists.items():
        if isinstance(words, str):
            raise TypeError(f"{name} must be a list of strings, such as {words.split()!r}")
    argv = [*command, *args, *(f"--plugin={plugin}" for plugin in plugins)]
    argv += [] if store is None else [f"--store={os.fspath(store)}"]
    argv += ["--", *agent] if agent else []
    try:
        async with run_child(argv, env, stderr) as child, anyio.create_task_group() as tasks:
            connection = AdapterConnection(child, tasks, on_permission)
            try:
                offer: Json = {"protocolVersion": PROTOCOL_VERSION}
                offer |= {"clientCapabilities": dict(capabilities)} if capabilities else {}
                initialized = await connection.peer.request("initialize", offer)
                yield Adapter(connection, child.process.pid, initialized)
            finally:
                connection.hang_up("The adapter was stopped when its `async with` block ended.")
                tasks.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        if len(group.exceptions) > 1:
            raise
        # The task group is this function's own affair: the block's exception comes out as it was.
        raise group.exceptions[0] from group.exceptions[0].__cause__
