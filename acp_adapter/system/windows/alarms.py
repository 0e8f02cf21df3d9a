"""An alarm that interrupts the main thread. A call that blocks, such as a sleep, ends first."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NoReturn

assert sys.platform == "win32"

_SIGNAL = signal.SIGTERM  # Windows itself never sends it
_POLL_SECONDS = 0.05

_due: float | None = None
_is_set = threading.Event()


def on_alarm(interrupt: Callable[[], NoReturn]) -> None:
    def ring(*_: object) -> None:
        if _is_due():  # the block may have ended since the thread looked
            _set(None)
            interrupt()

    signal.signal(_SIGNAL, ring)
    _start_clock()


@contextmanager
def alarm(seconds: float) -> Iterator[None]:
    """Within the block the alarm goes off after `seconds`, or never for 0."""
    before = None if _due is None else _due - time.monotonic()
    _set(seconds or None)
    try:
        yield
    finally:
        _set(before)


def _set(seconds: float | None) -> None:
    global _due
    if seconds is None:
        _due = None
        _is_set.clear()
    else:
        _due = time.monotonic() + seconds
        _is_set.set()


def _is_due() -> bool:
    return (due := _due) is not None and due <= time.monotonic()


@cache
def _start_clock() -> None:
    def watch() -> None:
        while _is_set.wait():
            time.sleep(_POLL_SECONDS)
            if _is_due():
                _thread.interrupt_main(_SIGNAL)

    threading.Thread(target=watch, daemon=True).start()
