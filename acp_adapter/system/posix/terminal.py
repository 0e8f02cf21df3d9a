"""The user's terminal, even if stdin is a pipe."""

import os
import sys
from typing import TextIO

import anyio

assert sys.platform != "win32"

import termios


class Terminal:
    def __init__(self) -> None:
        """Raises `OSError` if there is none."""
        standard = next(filter(os.isatty, (0, 2)), None)
        self._fd = os.open("/dev/tty", os.O_RDWR) if standard is None else os.dup(standard)

    def open_output(self) -> TextIO:
        return os.fdopen(self._fd, "w")

    def drop_typeahead(self) -> None:
        termios.tcflush(self._fd, termios.TCIFLUSH)

    async def read_line(self) -> bytes:
        """With its line break, unless the input has ended."""
        await anyio.wait_readable(self._fd)
        return os.read(self._fd, 4096)
