"""The adapter as a child process, from its start to its exit."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from typing import NamedTuple

import anyio
from anyio.abc import Process

from acp_adapter.rpc.pipes import read_lines
from acp_wire.line_buffer import LineBuffer, Overlong

# The adapter gives a stuck turn and a stuck agent a few seconds each.
_EXIT_SECONDS = 30
_PIPE_BYTES = 64 * 1024


class Child(NamedTuple):
    process: Process
    stdin: int
    stdout: int


@asynccontextmanager
async def run_child(
    argv: Sequence[str], env: Mapping[str, str] | None, stderr: int | None
) -> AsyncIterator[Child]:
    """Leaving ends the child's input, which is how the adapter is asked to finish its logs."""
    their_stdin, stdin = os.pipe()
    stdout, their_stdout = os.pipe()
    with open(stdin, "wb", buffering=0) as input_end, open(stdout, "rb", buffering=0):
        with ExitStack() as their_ends:
            their_ends.callback(os.close, their_stdin)
            their_ends.callback(os.close, their_stdout)
            # In a session of its own, so that a terminal's Ctrl-C reaches only the caller.
            process = await anyio.open_process(
                argv,
                stdin=their_stdin,
                stdout=their_stdout,
                stderr=stderr,
                env=env,
                start_new_session=True,
            )
        try:
            yield Child(process, stdin, stdout)
        finally:
            input_end.close()
            with anyio.move_on_after(_EXIT_SECONDS, shield=True):
                async for _unwanted in read_lines(stdout):
                    pass
                await process.aclose()
            if process.returncode is None:
                process.kill()


@contextmanager
def line_pipe(on_line: Callable[[str], object]) -> Iterator[int]:
    """A descriptor to write to. It is read by no task, so also while the tasks are cancelled."""
    loop, buffer = asyncio.get_running_loop(), LineBuffer()
    reader, writer = os.pipe()
    os.set_blocking(reader, False)

    def tell(lines: list[bytes | Overlong]) -> None:
        for line in lines:
            text = line.head if isinstance(line, Overlong) else line
            on_line(text.decode(errors="replace").removesuffix("\r"))

    def read() -> None:
        with suppress(BlockingIOError):
            tell(buffer.feed(os.read(reader, _PIPE_BYTES)))

    with open(reader, "rb", buffering=0), open(writer, "wb", buffering=0):
        loop.add_reader(reader, read)
        try:
            yield writer
        finally:
            loop.remove_reader(reader)
            read()
            tell(buffer.finish())
