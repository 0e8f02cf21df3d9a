"""A program in a console of its own, with a user who reads the screen and types."""

import ctypes
import os
import struct
import subprocess
from contextlib import contextmanager

from acp_adapter.system.windows.api import checked, handle_of, kernel32
from tests.windows.support import PATIENCE, until

IGNORE = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint32)(lambda event: 1)
CELLS = 20_000


class Console:
    def __init__(self, process, keys, screen):
        self.process, self._keys, self._screen = process, handle_of(keys), handle_of(screen)

    @property
    def text(self):
        """Wine shows escape sequences as text, and does not act on them."""
        cells, count = ctypes.create_unicode_buffer(CELLS), ctypes.c_uint32()
        kernel32.ReadConsoleOutputCharacterW(self._screen, cells, CELLS - 1, 0, ctypes.byref(count))
        return " ".join(cells.value.split())

    def expect(self, text):
        until(lambda: text in self.text or self.process.poll() is not None, repr(text))
        assert text in self.text

    def type(self, text):
        for character in text:
            code = ord(character)
            event = struct.pack("HiHHHHI", 1, True, 1, code * (code in (8, 13)), 0, code, 0)
            checked(kernel32.WriteConsoleInputW(self._keys, event, 1, (ctypes.c_uint32 * 1)()))

    def ctrl_c(self):
        checked(kernel32.GenerateConsoleCtrlEvent(0, 0))

    def status(self):
        return self.process.wait(PATIENCE)


@contextmanager
def in_console(*command):
    process = subprocess.Popen(command, creationflags=subprocess.CREATE_NO_WINDOW)
    try:
        kernel32.FreeConsole()
        until(lambda: kernel32.AttachConsole(process.pid), "the console")
        kernel32.SetConsoleCtrlHandler(IGNORE, True)
        keys, screen = os.open("CONIN$", os.O_RDWR), os.open("CONOUT$", os.O_RDWR)
        console = Console(process, keys, screen)
        try:
            yield console
        finally:
            print(console.text)
            os.close(keys)
            os.close(screen)
    finally:
        kernel32.FreeConsole()
        process.kill()
