"""Run the system's git. Calls block."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from acp_adapter.plugin import one_line


class SnapshotError(Exception):
    """Its text is a sentence for the user."""


@dataclass(frozen=True)
class Git:
    cwd: str
    env: Mapping[str, str]
    settings: Sequence[str]
    deadline: float
    """On the monotonic clock."""
    inherited: Sequence[int] = ()
    """A lock among these lasts as long as git does, even if the adapter is killed."""

    def __call__(self, *words: str, input: bytes = b"", succeeds: Sequence[int] = (0,)) -> bytes:
        if (program := shutil.which("git")) is None:
            raise SnapshotError("git is not installed.")
        settings = [word for setting in self.settings for word in ("-c", setting)]
        try:
            done = subprocess.run(
                [os.path.abspath(program), *settings, *words],
                input=input,
                capture_output=True,
                cwd=self.cwd,
                env=self.env,
                umask=0o077,
                pass_fds=self.inherited,
                timeout=self.deadline - time.monotonic(),
            )
        except subprocess.TimeoutExpired:
            raise SnapshotError("git took too long.") from None
        if done.returncode not in succeeds:
            said = one_line(done.stderr.decode(errors="replace"), 300)
            raise SnapshotError(f"git {words[0]} failed ({said or done.returncode}).")
        return done.stdout


def split(output: bytes) -> list[str]:
    """What a command has printed under `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def joined(records: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{record}\0" for record in records))
