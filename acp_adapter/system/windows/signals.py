"""The signals on which the server and the subcommands wind down: Ctrl-C and Ctrl-Break."""

import asyncio
import math
import signal
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager, suppress

import anyio

assert sys.platform == "win32"


@contextmanager
def ending_signals() -> Iterator[AsyncIterator[int]]:
    """No event loop on Windows takes signal handlers."""
    loop = asyncio.get_running_loop()
    sender, signals = anyio.create_memory_object_stream[int](math.inf)

    def tell(number: int) -> None:
        with suppress(anyio.ClosedResourceError):
            sender.send_nowait(number)

    with sender, signals, ExitStack() as handlers:
        for number in (signal.SIGINT, signal.SIGBREAK):
            before = signal.signal(number, lambda got, _: loop.call_soon_threadsafe(tell, got))
            handlers.callback(signal.signal, number, before)
        yield signals
