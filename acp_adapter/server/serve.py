"""The server's life, from its first read to its exit."""

import gc
import logging
import os
import select
import sys
from collections.abc import Awaitable, Callable
from importlib import import_module

import anyio
import anyio.lowlevel

from acp_adapter.agent.spawn import Spawned
from acp_adapter.agent.turn import CANCEL_SECONDS
from acp_adapter.plugin.loader import load_plugins
from acp_adapter.rpc.pipes import Output
from acp_adapter.server.connection import Connection
from acp_adapter.server.diagnostics import Diagnostics
from acp_adapter.server.options import Options
from acp_adapter.server.window import Window
from acp_adapter.session.sessions import Sessions
from acp_adapter.session.throttle import Throttle
from acp_adapter.signals import ending_signals
from acp_wire.errors import INTERNAL_ERROR, RpcError

_NEEDED_SOON = ("pydantic.type_adapter", "jsonschema", "jsonrpcserver")
_WARM_UP_AFTER_SECONDS = 0.1
_READER_SECONDS = 5
_POLL_SECONDS = 0.002


def serve(options: Options, spawned: Spawned | OSError | None) -> None:
    logging.basicConfig(format="acp-adapter: %(message)s", handlers=[Diagnostics()])
    # Whatever a plugin or a library prints goes to stderr: stdout is for the protocol alone.
    protocol_fd = os.dup(1)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    was_blocking = os.get_blocking(protocol_fd)
    throttle = Throttle(options.checkpoint_events, options.checkpoint_seconds)
    sessions = Sessions(options.store, load_plugins(options.plugins), throttle)
    try:
        anyio.run(_run, options, spawned, sessions, protocol_fd)
    finally:
        sessions.close()
        os.set_blocking(protocol_fd, was_blocking)


async def _run(
    options: Options, spawned: Spawned | OSError | None, sessions: Sessions, protocol_fd: int
) -> None:
    output, ended = Output(protocol_fd), anyio.Event()

    async def write() -> None:
        await output.run()
        ended.set()

    with anyio.open_signal_receiver(*ending_signals()) as signals:
        async with anyio.create_task_group() as tasks:
            connection = Connection(options, spawned, sessions, output, tasks)
            for background in (write, sessions.watch):
                tasks.start_soon(background)
            async with anyio.create_task_group() as serving:
                serving.start_soon(_warm_up, connection)

                async def until(end: Callable[[], Awaitable[object]]) -> None:
                    await end()
                    serving.cancel_scope.cancel()

                serving.start_soon(until, lambda: connection.window.peer.listen(0))
                serving.start_soon(until, lambda: anext(signals))
                serving.start_soon(until, ended.wait)
                serving.start_soon(until, lambda: _deserted(output))
            await _shut_down(connection.window)
            tasks.cancel_scope.cancel()


async def _deserted(output: Output) -> None:
    """Input is not read while too much output waits, so its end has to be noticed another way."""
    hang_up = select.poll()
    hang_up.register(0, getattr(select, "POLLRDHUP", 0))  # POLLHUP is always reported
    while True:
        sent = output.sent
        await anyio.sleep(_READER_SECONDS)
        if output.congested and output.sent == sent and hang_up.poll(0):
            return


async def _warm_up(connection: Connection) -> None:
    """Import what the next request needs: after `initialize`, or while a slow agent starts."""
    with anyio.move_on_after(_WARM_UP_AFTER_SECONDS):
        await connection.greeted.wait()
    for module in _NEEDED_SOON:
        await anyio.sleep(0.001)
        import_module(module)
    gc.freeze()  # or each full collection would walk all that was imported
    gc.enable()


async def _shut_down(window: Window) -> None:
    """Cancel the turns, answer what was read, and stop the agent's tree."""
    window.closing = True
    window.peer.hang_up(RpcError(INTERNAL_ERROR, "The editor has closed the connection."))
    await anyio.lowlevel.checkpoint()
    for conversation in window.conversations.values():
        conversation.cancel(turns_only=True)
    with anyio.move_on_after(CANCEL_SECONDS + 1):
        while window.peer.calls or window.commands:
            await anyio.sleep(_POLL_SECONDS)
    if window.agent is not None:
        await window.agent.stop()
    for command in window.commands:
        command.cancel()
    output, sent = window.peer.output, -1
    with anyio.CancelScope() as patience:
        while _owes_output(window):
            if output.sent != sent:  # a slow reader is waited for, and a stuck one is not
                sent, patience.deadline = output.sent, anyio.current_time() + _READER_SECONDS
            await anyio.sleep(_POLL_SECONDS)


def _owes_output(window: Window) -> bool:
    busy = window.peer.calls or window.commands or window.peer.output.queued
    return bool(busy) or any(feed.is_behind for feed in window.feeds())
