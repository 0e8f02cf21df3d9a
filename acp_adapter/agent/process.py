"""A running agent process: its stderr, its exit, and stopping its whole tree."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress

import anyio
import anyio.to_thread

from acp_adapter.agent.secrets import Secrets
from acp_adapter.system import Spawned
from acp_adapter.system.loop import pipes
from acp_wire.errors import INTERNAL_ERROR, RpcError
from acp_wire.limits import MIB

_TERM_SECONDS = 1
_TAIL_LINES, _TAIL_WIDTH = 10, 500
RESTARTS = " The next prompt starts it again."


class AgentFailure(RpcError):
    """The agent would not start, or is gone. Only `summary` is fit for the log."""

    def __init__(self, summary: str, stderr: str = "") -> None:
        self.summary = summary + RESTARTS
        tail = f"\nIts last lines on stderr:\n{stderr}" if stderr else ""
        super().__init__(INTERNAL_ERROR, self.summary + tail)


class Process:
    def __init__(self, spawned: Spawned, secrets: Secrets, say: Callable[[str], object]) -> None:
        """`say` takes each line of its stderr."""
        self._say = say
        self.stdin, self.stdout = spawned.stdin, spawned.stdout
        self._spawned = spawned
        self._secrets = secrets
        self._tail: deque[str] = deque(maxlen=_TAIL_LINES)
        self._exited = anyio.Event()

    @property
    def running(self) -> bool:
        return self._spawned.agent.returncode is None

    async def wait(self) -> None:
        await anyio.to_thread.run_sync(self._spawned.agent.wait, abandon_on_cancel=True)
        self._exited.set()

    async def relay_stderr(self) -> None:
        """In a thread: if the editor does not read our stderr, only the agent waits."""
        await anyio.to_thread.run_sync(self._copy_stderr, abandon_on_cancel=True)

    async def stop(self, grace: float) -> None:
        """End its input, wait `grace` seconds, then SIGTERM, then SIGKILL for all that is left."""
        pipes.close(self.stdin)
        self._spawned.note_tree()
        with anyio.move_on_after(grace):
            await self._exited.wait()
        with anyio.move_on_after(_TERM_SECONDS):
            if self.running:
                self._spawned.terminate()
            await self._exited.wait()
        await anyio.to_thread.run_sync(self._spawned.kill_tree)
        await self._exited.wait()

    def failure(self) -> AgentFailure:
        status = self._spawned.agent.returncode
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return AgentFailure(f"The agent {how}.", "\n".join(self._tail.copy()))

    def _copy_stderr(self) -> None:
        with open(self._spawned.stderr, "rb") as lines:
            while line := lines.readline(MIB):
                text = self._secrets.redact(line.decode(errors="replace"))
                self._tail.append(text.rstrip()[:_TAIL_WIDTH])
                with suppress(OSError):
                    self._say(text)
