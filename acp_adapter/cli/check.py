"""The command of `run --until`. It is the user's own, and the only text that reaches a shell."""

import os
import subprocess
from tempfile import TemporaryFile
from typing import NamedTuple

import anyio

from acp_adapter.cli.plain import inert
from acp_adapter.system import kill_group, terminate_group

_OUTPUT_KEPT = 16 * 1024
_GRACE_SECONDS = 2


class Checked(NamedTuple):
    status: int
    output: str


async def run_check(command: str, cwd: str) -> Checked:
    # A file, not a pipe: what the check leaves running in the background cannot hold us up.
    with TemporaryFile() as output:
        process = await anyio.open_process(
            command,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status = await process.wait()
        except BaseException:
            for stop in (terminate_group, kill_group):
                stop(process.pid)
                with anyio.move_on_after(_GRACE_SECONDS, shield=True):
                    await process.wait()
            raise
        left_out = max(0, os.fstat(output.fileno()).st_size - _OUTPUT_KEPT)
        tail = os.pread(output.fileno(), _OUTPUT_KEPT, left_out).decode(errors="replace")
    lead = f"[The first {left_out:,} bytes are left out.]\n" if left_out else ""
    return Checked(status, lead + inert(tail).rstrip())
