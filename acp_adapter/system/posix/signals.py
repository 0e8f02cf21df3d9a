"""The signals on which the server and the subcommands wind down."""

import signal
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager

import anyio

assert sys.platform != "win32"


def ending_signals() -> AbstractContextManager[AsyncIterator[int]]:
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    hang_up = [] if under_nohup else [signal.SIGHUP]
    return anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hang_up)
