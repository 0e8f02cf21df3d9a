"""File locks, and where the user's settings are."""

import os
import sys

assert sys.platform != "win32"

import fcntl

read_at = os.pread


def lock_byte(fd: int, offset: int) -> bool:
    """False if another process has it. The kernel frees it when its process dies."""
    try:
        fcntl.lockf(fd, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
    except (BlockingIOError, PermissionError):
        return False
    return True


def unlock_byte(fd: int, offset: int) -> None:
    fcntl.lockf(fd, fcntl.LOCK_UN, 1, offset)


def config_home() -> str:
    """As XDG has it, on macOS too."""
    return os.path.join(os.sep, os.path.expanduser("~/.config"))
