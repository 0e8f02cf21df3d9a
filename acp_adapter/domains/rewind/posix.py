"""What snapshots need of a POSIX system. Elsewhere none are taken."""

import sys

from acp_adapter.domains.rewind.git import SnapshotError

if sys.platform == "win32":
    from typing import Any

    WHY_ABSENT: str | None = "Snapshots are not taken on Windows."

    def _absent(*_: object, **__: object) -> Any:
        raise SnapshotError(WHY_ABSENT)

    flock = fchmod = fwalk = _absent
    LOCK_EX = LOCK_NB = LOCK_SH = O_DIRECTORY = O_NOFOLLOW = O_NONBLOCK = 0
else:
    from fcntl import LOCK_EX, LOCK_NB, LOCK_SH, flock
    from os import O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, fchmod, fwalk

    WHY_ABSENT: str | None = None

__all__ = ["LOCK_EX", "LOCK_NB", "LOCK_SH", "O_DIRECTORY", "O_NOFOLLOW", "O_NONBLOCK"]
__all__ += ["WHY_ABSENT", "fchmod", "flock", "fwalk"]
