"""An alarm that interrupts the main thread."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

assert sys.platform != "win32"


def on_alarm(interrupt: Callable[[], NoReturn]) -> None:
    signal.signal(signal.SIGALRM, lambda *_: interrupt())


@contextmanager
def alarm(seconds: float) -> Iterator[None]:
    """Within the block the alarm goes off after `seconds`, or never for 0."""
    before, _ = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, before)
