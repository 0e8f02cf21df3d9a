"""File locks, network drives, and where the user's settings are."""

import ctypes
import os
import sys

assert sys.platform == "win32"

from acp_adapter.system.windows.api import checked, handle_of, kernel32

_EXCLUSIVE_AT_ONCE, _LOCK_VIOLATION = 0x2 | 0x1, 33
_REMOTE_DRIVE = 4


class _Overlapped(ctypes.Structure):
    _fields_ = (
        ("internal", ctypes.c_void_p * 2),
        ("offset", ctypes.c_uint64),
        ("event", ctypes.c_void_p),
    )


def lock_byte(fd: int, offset: int) -> bool:
    """False if another process has it. Windows frees it when its process dies."""
    place = ctypes.byref(_Overlapped(offset=offset))
    is_ours = kernel32.LockFileEx(handle_of(fd), _EXCLUSIVE_AT_ONCE, 0, 1, 0, place)
    checked(is_ours or ctypes.get_last_error() == _LOCK_VIOLATION)
    return bool(is_ours)


def unlock_byte(fd: int, offset: int) -> None:
    checked(kernel32.UnlockFileEx(handle_of(fd), 0, 1, 0, ctypes.byref(_Overlapped(offset=offset))))


def read_at(fd: int, most: int, offset: int) -> bytes:
    os.lseek(fd, offset, os.SEEK_SET)
    return os.read(fd, most)


def is_on_network(path: str) -> bool:
    drive = os.path.splitdrive(path)[0].removeprefix("\\\\?\\")
    return not drive.endswith(":") or kernel32.GetDriveTypeW(f"{drive}\\") == _REMOTE_DRIVE


def config_home() -> str:
    folder = os.environ.get("APPDATA", "")
    return folder if os.path.isabs(folder) else os.path.expanduser(r"~\AppData\Roaming")
