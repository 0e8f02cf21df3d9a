"""A family on Linux and macOS is a session, with the descendants of its members."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

assert sys.platform != "win32"

PR_SET_CHILD_SUBREAPER = 36


class Family:
    """A process with all that it starts."""

    def __init__(self, command: str | Sequence[str], **options: Any) -> None:
        self.root: subprocess.Popen[bytes] = subprocess.Popen(
            command, start_new_session=True, **options
        )

    def kill(self) -> None:
        family = family_of(self.root.pid)
        if self.root.returncode is not None:
            family.remove(self.root.pid)
        killed = kill_at_once(family)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.root.wait(5)
        reap(killed - {self.root.pid})


def living() -> dict[int, int]:
    """The parent of each process that has not ended."""
    rows = from_proc() if sys.platform == "linux" else from_ps()
    return {int(pid): int(parent) for pid, state, parent in rows if not state.startswith(b"Z")}


def from_proc() -> Iterator[list[bytes]]:
    for pid in filter(bytes.isdigit, os.listdir(b"/proc")):
        with contextlib.suppress(OSError), open(b"/proc/%b/stat" % pid, "rb") as stat:
            if fields := stat.read().rpartition(b")")[2].split():
                yield [pid, *fields[:2]]


def from_ps() -> Iterator[list[bytes]]:
    columns = ["-o", "pid=", "-o", "stat=", "-o", "ppid="]
    with subprocess.Popen(["/bin/ps", "-A", *columns], stdout=subprocess.PIPE) as ps:
        rows = map(bytes.split, ps.communicate()[0].splitlines())
    return (row for row in rows if int(row[0]) != ps.pid)


def family_of(root: int) -> set[int]:
    """A process, the members of its session, and all their descendants."""
    children = defaultdict(list)
    family = [root]
    for pid, parent in living().items():
        children[parent].append(pid)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if os.getsid(pid) == root:
                family.append(pid)
    for pid in family:
        family.extend(children.pop(pid, []))
    return set(family)


def signal_all(pids: Collection[int], number: int) -> set[int]:
    reached = set()
    for pid in pids:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
            reached.add(pid)
    return reached


def kill_at_once(pids: Collection[int]) -> set[int]:
    """Return those killed. All are stopped first, so none sees another's death and tidies up."""
    return signal_all(signal_all(pids, signal.SIGSTOP), signal.SIGKILL)


def reap(pids: Collection[int]) -> None:
    """Collect those that have become our children: a zombie still looks alive to `kill -0`."""
    for pid in pids:
        with contextlib.suppress(ChildProcessError):
            os.waitpid(pid, 0)


def own_children() -> set[int]:
    return {pid for pid, parent in living().items() if parent == os.getpid()}


@contextlib.contextmanager
def leaving_no_orphans() -> Iterator[None]:
    """End even a process that left its server's session, and whose parent then died.

    Nothing ties such a process to its server any more. Only Linux lets us inherit it.
    """
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    not_ours = own_children()
    try:
        yield
    finally:
        orphans = {pid for child in own_children() - not_ours for pid in family_of(child)}
        reap(kill_at_once(orphans))
