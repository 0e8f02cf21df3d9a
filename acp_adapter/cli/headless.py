"""An agent that a subcommand talks to itself, with no editor and no session."""

from collections.abc import Callable
from typing import Any

from anyio.abc import TaskGroup

from acp_adapter.agent.secrets import Secrets
from acp_adapter.agent.supervisor import Agent, Handshake
from acp_adapter.config import AgentEntry
from acp_adapter.rpc.peer import Call
from acp_wire.errors import METHOD_NOT_FOUND, RpcError
from acp_wire.jsonrpc import Notification


class _NoEditor:
    def notify(self, notification: Notification) -> None:
        pass

    async def answer(self, call: Call) -> Any:
        raise RpcError(METHOD_NOT_FOUND, "No editor is there to ask.")

    async def ready(self) -> None:
        pass


def headless_agent(
    entry: AgentEntry, tasks: TaskGroup, secrets: Secrets, say: Callable[[str], object]
) -> Agent:
    """`say` takes each line of its stderr. The caller must stop it."""
    return Agent(entry, None, _NoEditor(), tasks, Handshake(), secrets, say)
