"""A family on Windows is a Job Object. The kit may use no server's code, so it has its own."""

import contextlib
import ctypes
import shutil
import struct
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

assert sys.platform == "win32"

import _winapi

kernel32, ntdll = ctypes.WinDLL("kernel32", use_last_error=True), ctypes.WinDLL("ntdll")

SUSPENDED = 0x4
EXTENDED_LIMITS = 9
# JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with no flag but KILL_ON_JOB_CLOSE.
KILL_ON_CLOSE = struct.pack("qqINNINII6Q4N", 0, 0, 0x2000, *[0] * 16)
MOST_PROCESSES = 65536

leaving_no_orphans = contextlib.nullcontext  # nothing leaves a job


def living() -> set[int]:
    """The processes that have not ended, and that we may look at."""
    pids, size = (ctypes.c_uint32 * MOST_PROCESSES)(), ctypes.c_uint32()
    checked(kernel32.K32EnumProcesses(pids, ctypes.sizeof(pids), ctypes.byref(size)))
    found = set()
    for pid in pids[: size.value // 4]:
        with contextlib.suppress(OSError):
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
            if _winapi.WaitForSingleObject(handle, 0) == _winapi.WAIT_TIMEOUT:
                found.add(pid)
            _winapi.CloseHandle(handle)
    return found


class Family:
    """A process with all that it starts. They end with us at the latest."""

    def __init__(self, command: str | Sequence[str], **options: Any) -> None:
        if not isinstance(command, str):  # Windows itself finds no `.cmd` shim
            command = [shutil.which(command[0]) or command[0], *command[1:]]
        self._job: int | None = checked(kernel32.CreateJobObjectW(None, None))
        job, size = ctypes.c_void_p(self._job), len(KILL_ON_CLOSE)
        checked(kernel32.SetInformationJobObject(job, EXTENDED_LIMITS, KILL_ON_CLOSE, size))
        flags = SUSPENDED | subprocess.CREATE_NO_WINDOW
        self.root: subprocess.Popen[bytes] = subprocess.Popen(
            command, creationflags=flags, **options
        )
        root = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, self.root.pid)
        try:
            checked(kernel32.AssignProcessToJobObject(job, ctypes.c_void_p(root)))
        finally:
            ntdll.NtResumeProcess(ctypes.c_void_p(root))
            _winapi.CloseHandle(root)

    def kill(self) -> None:
        job, self._job = self._job, None
        if job is not None:
            kernel32.TerminateJobObject(ctypes.c_void_p(job), 1)
            _winapi.CloseHandle(job)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.root.wait(5)


def checked(result: int) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
