"""The calls to the operating system for process trees, signals, locks and descriptors.

This module imports next to nothing, so that the agent can be started first of all.
"""

import fcntl
import os
import select
import signal
import stat
import subprocess
import termios
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple, NoReturn

# The keeper leads the agent's process group, and ends it when its own input ends: that is, when
# the adapter says so or dies, by SIGKILL too. It also holds the agent's stdin open (as its own
# stdout) until it has noted the descendants that left the group, which an exit would orphan.
_KEEPER = """
trap '' HUP INT TERM PIPE
read -r _
tree=$(ps -A -o pid= -o ppid= -o pgid= | awk -v me=$$ '
    { parent[$1] = $2; if ($3 == me) member[$1] = 1 }
    END {
        for (pid in parent) {
            ours = 0
            for (up = pid; up in parent && up > 1 && up != me; up = parent[up])
                if (up in member) ours = 1
            if (ours && up != me) print pid
        }
    }')
exec >/dev/null
read -r _
for pid in $tree; do kill -TERM "$pid" && alive=1; done
[ -z "$alive" ] || sleep 0.2
kill -KILL $tree 0
"""


class Spawned(NamedTuple):
    agent: subprocess.Popen[bytes]
    keeper: subprocess.Popen[bytes]
    stdin: int
    stdout: int
    stderr: int

    def end_input(self) -> None:
        assert self.keeper.stdin is not None
        os.close(self.stdin)
        with suppress(OSError):
            self.keeper.stdin.write(b"\n")

    def terminate(self) -> None:
        terminate_group(self.keeper.pid)

    def kill_tree(self) -> None:
        """Blocks until the keeper has done its work."""
        assert self.keeper.stdin is not None
        if self.keeper.poll() is not None:  # somebody else has killed it
            kill_group(self.keeper.pid)
        self.keeper.stdin.close()
        self.keeper.wait()
        self.agent.kill()


def spawn(command: Sequence[str], env: Mapping[str, str] | None = None) -> Spawned | OSError:
    pipes = os.pipe(), os.pipe(), os.pipe()
    (their_stdin, stdin), (stdout, their_stdout), (stderr, their_stderr) = pipes
    keeper = None
    os.set_blocking(stdout, False)
    widen_pipe(stdout)
    try:
        keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=stdin,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath + os.pathsep + os.environ.get("PATH", "")},
            process_group=0,
        )
        agent = subprocess.Popen(
            command,
            stdin=their_stdin,
            stdout=their_stdout,
            stderr=their_stderr,
            env=_inherited() | dict(env or {}),
            process_group=keeper.pid,
            preexec_fn=_leave_terminal if _has_terminal() else None,
        )
    except OSError as error:
        if keeper is not None:
            keeper.kill()
            keeper.communicate()
        for fd in (stdin, stdout, stderr):
            os.close(fd)
        return error
    finally:
        for fd in (their_stdin, their_stdout, their_stderr):
            os.close(fd)
    return Spawned(agent, keeper, stdin, stdout, stderr)


def _inherited() -> dict[str, str]:
    """A store's URL may hold the password to every session."""
    return {k: v for k, v in os.environ.items() if k != "ACP_ADAPTER_STORE" or "://" not in v}


def terminate_group(leader: int) -> None:
    with suppress(OSError):
        os.killpg(leader, signal.SIGTERM)


def kill_group(leader: int) -> None:
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDWR))
    except OSError:
        return False
    return True


def open_terminal() -> int:
    """A descriptor of its own for the user's terminal, even if stdin is a pipe."""
    standard = next(filter(os.isatty, (0, 2)), None)
    return os.open("/dev/tty", os.O_RDWR) if standard is None else os.dup(standard)


def drop_typeahead(terminal: int) -> None:
    termios.tcflush(terminal, termios.TCIFLUSH)


def _leave_terminal() -> None:
    """Outside the foreground group a read of the terminal would stop the agent. Now it fails."""
    with suppress(OSError):
        fcntl.ioctl(os.open("/dev/tty", os.O_RDWR), termios.TIOCNOTTY)


def become(command: list[str], env: Mapping[str, str] | None = None) -> NoReturn:
    """Run a program in this process's place."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and exec keeps that
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], command, {**os.environ, **(env or {})})


def ending_signals() -> list[signal.Signals]:
    """Those on which the server and the subcommands wind down."""
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]


def on_alarm(interrupt: Callable[[], NoReturn]) -> None:
    signal.signal(signal.SIGALRM, lambda *_: interrupt())


@contextmanager
def alarm(seconds: float) -> Iterator[None]:
    """Within the block the alarm goes off after `seconds`, or never for 0."""
    before, _ = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, before)


def lock_byte(fd: int, offset: int) -> bool:
    """False if another process has it. The kernel frees it when its process dies."""
    try:
        fcntl.lockf(fd, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
    except (BlockingIOError, PermissionError):
        return False
    return True


def unlock_byte(fd: int, offset: int) -> None:
    fcntl.lockf(fd, fcntl.LOCK_UN, 1, offset)


def widen_pipe(fd: int) -> None:
    """With more room, a flood takes fewer commits and fewer waits. Only Linux has the call."""
    with suppress(OSError, AttributeError):
        fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, 256 * 1024)


def can_block(fd: int) -> bool:
    """A regular file is always ready, and the event loop refuses to watch one."""
    mode = os.fstat(fd).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(fd)


def has_hung_up(fd: int) -> bool:
    """Whether the other end is closed, found without reading or writing."""
    poll = select.poll()
    poll.register(fd, getattr(select, "POLLRDHUP", 0))  # POLLHUP and POLLERR are always reported
    return bool(poll.poll(0))
