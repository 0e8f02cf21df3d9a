"""The calls of Windows that Python's standard library lacks."""

import ctypes
import sys
from typing import Any

assert sys.platform == "win32"

import msvcrt

kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
ntdll = ctypes.WinDLL("ntdll")


def checked(result: Any) -> Any:
    """For the calls of kernel32, which give 0 when they fail."""
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def handle_of(fd: int) -> ctypes.c_void_p:
    return ctypes.c_void_p(msvcrt.get_osfhandle(fd))
