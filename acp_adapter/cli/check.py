"""The command of `run --until`. It is the user's own, and the only text that reaches a shell."""

import os
from functools import partial
from tempfile import TemporaryFile
from typing import NamedTuple

import anyio
import anyio.to_thread

from acp_adapter.cli.plain import inert
from acp_adapter.system import ShellCommand, read_at

_OUTPUT_KEPT = 16 * 1024
_GRACE_SECONDS = 2


class Checked(NamedTuple):
    status: int
    output: str


async def run_check(command: str, cwd: str) -> Checked:
    # A file, not a pipe: what the check leaves running in the background cannot hold us up.
    with TemporaryFile() as output:
        check = ShellCommand(command, cwd, output)
        ended = partial(anyio.to_thread.run_sync, check.process.wait, abandon_on_cancel=True)
        try:
            status: int = await ended()
        except BaseException:
            for stop in (check.terminate, check.kill):
                stop()
                with anyio.move_on_after(_GRACE_SECONDS, shield=True):
                    await ended()
            raise
        left_out = max(0, os.fstat(output.fileno()).st_size - _OUTPUT_KEPT)
        tail = read_at(output.fileno(), _OUTPUT_KEPT, left_out).decode(errors="replace")
    lead = f"[The first {left_out:,} bytes are left out.]\n" if left_out else ""
    return Checked(status, lead + inert(tail).rstrip())
