"""The user's console, even if stdin is a pipe."""

import os
import sys
from typing import TextIO

import anyio

assert sys.platform == "win32"

import msvcrt

from acp_adapter.system.windows.api import handle_of, kernel32

_POLL_SECONDS = 0.02
_BEFORE_SPECIAL_KEY = (b"\x00", b"\xe0")


class Terminal:
    def __init__(self) -> None:
        """Raises `OSError` if there is none."""
        self._fd = os.open("CONIN$", os.O_RDWR)

    def open_output(self) -> TextIO:
        return open("CONOUT$", "w", encoding="utf-8")

    def drop_typeahead(self) -> None:
        kernel32.FlushConsoleInputBuffer(handle_of(self._fd))

    async def read_line(self) -> bytes:
        """Key by key, since a read of a whole line could not be cancelled."""
        line = b""
        while (key := await _next_key()) not in (b"\r", b"\n"):
            if key in _BEFORE_SPECIAL_KEY:
                await _next_key()
            elif key == b"\b" and line:
                line = line[:-1]
                _echo(b"\b \b")
            elif b" " <= key <= b"~":
                line += key
                _echo(key)
        _echo(b"\r\n")
        return line + b"\n"


async def _next_key() -> bytes:
    while not msvcrt.kbhit():
        await anyio.sleep(_POLL_SECONDS)
    return msvcrt.getch()


def _echo(text: bytes) -> None:
    for byte in text:
        msvcrt.putch(bytes([byte]))
