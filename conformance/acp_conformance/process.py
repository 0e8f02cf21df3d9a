"""A server's process and pipes. No call here can block on a server that hangs."""

import contextlib
import queue
import subprocess
import threading
from collections.abc import Callable, Sequence
from typing import IO

from acp_conformance.family import Family

# Called with each line, and with b"" at the end of the stream.
LineHandler = Callable[[bytes], None]

LONGEST_LINE = 65 << 20


class Process:
    def __init__(self, command: Sequence[str], stdout: LineHandler, stderr: LineHandler) -> None:
        pipe = subprocess.PIPE
        self._family = Family(command, stdin=pipe, stdout=pipe, stderr=pipe)
        self._root = self._family.root
        self._unsent: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._feed, args=(self._root.stdin,), daemon=True).start()
        self._readers = [
            threading.Thread(target=drain, args=pair, daemon=True)
            for pair in [(self._root.stdout, stdout), (self._root.stderr, stderr)]
        ]
        for reader in self._readers:
            reader.start()

    def write(self, data: bytes) -> None:
        self._unsent.put(data)

    def close_input(self) -> None:
        self._unsent.put(None)

    def exit_status(self, timeout: float) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._root.wait(timeout)
        return None

    def kill(self) -> None:
        """Kill it with all that it has started, and take in what they had written."""
        self._family.kill()
        self.close_input()
        for reader in self._readers:
            reader.join(timeout=1)

    def _feed(self, stdin: IO[bytes]) -> None:
        with contextlib.suppress(OSError), stdin:
            for data in iter(self._unsent.get, None):
                stdin.write(data)
                stdin.flush()


def drain(stream: IO[bytes], handle: LineHandler) -> None:
    with stream:
        while line := stream.readline(LONGEST_LINE):
            handle(line)
    handle(b"")
