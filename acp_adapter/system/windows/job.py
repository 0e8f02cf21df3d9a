"""A Job Object: a process with all that it starts, however they detach."""

import ctypes
import subprocess
import sys
import weakref
from typing import Any

assert sys.platform == "win32"

from acp_adapter.system.windows.api import checked, kernel32, ntdll

_EXTENDED_LIMITS, _KILL_ON_CLOSE = 9, 0x2000
_SUSPENDED = 0x4
_ASSIGN_AND_RESUME = 0x0001 | 0x0100 | 0x0800


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", ctypes.c_uint32),
        ("affinity", ctypes.c_size_t),
        ("classes", ctypes.c_uint32 * 2),
        ("io", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class Job:
    def __init__(self, *, ends_with_us: bool) -> None:
        """No child inherits the handle, so Windows closes it when this process dies."""
        self._handle = ctypes.c_void_p(checked(kernel32.CreateJobObjectW(None, None)))
        weakref.finalize(self, kernel32.CloseHandle, self._handle)
        limits = _Limits(flags=_KILL_ON_CLOSE if ends_with_us else 0)
        size = ctypes.sizeof(limits)
        checked(
            kernel32.SetInformationJobObject(
                self._handle, _EXTENDED_LIMITS, ctypes.byref(limits), size
            )
        )

    def start(self, line: str, **options: Any) -> "subprocess.Popen[bytes]":
        """It runs only once it is in the job. Its console is its own and hidden, so no window
        opens for it, and the user's Ctrl-C does not reach it.
        """
        flags = _SUSPENDED | subprocess.CREATE_NO_WINDOW
        process = subprocess.Popen(line, creationflags=flags, **options)
        handle = ctypes.c_void_p(kernel32.OpenProcess(_ASSIGN_AND_RESUME, False, process.pid))
        try:
            checked(kernel32.AssignProcessToJobObject(self._handle, handle))
            if status := ntdll.NtResumeProcess(handle):
                raise ctypes.WinError(ntdll.RtlNtStatusToDosError(status))
        except OSError:
            process.kill()
            raise
        finally:
            kernel32.CloseHandle(handle)
        return process

    def kill(self) -> None:
        kernel32.TerminateJobObject(self._handle, 1)
