"""Bytes to lines, without ever holding a line that is over the limit."""

from typing import NamedTuple

from acp_wire.limits import MAX_LINE_READ

_HEAD_BYTES = 256


class Overlong(NamedTuple):
    """Stands for a line over the limit. Its start may still tell whose reply is due."""

    head: bytes


class LineBuffer:
    """Each byte is searched once, however many reads its line takes."""

    def __init__(self, limit: int = MAX_LINE_READ) -> None:
        self._limit = limit
        self._partial = bytearray()
        self._skipping = False

    def feed(self, data: bytes) -> list[bytes | Overlong]:
        """The lines that `data` completes, blank ones included. One read is below the limit."""
        *ended, rest = data.split(b"\n")
        lines: list[bytes | Overlong] = []
        if ended and (self._partial or self._skipping):
            lines += self._extend(ended.pop(0))
            lines += self.finish()
        lines += ended
        if rest:
            lines += self._extend(rest)
        return lines

    def finish(self) -> list[bytes | Overlong]:
        """End the line in progress, as the end of input does."""
        line, self._partial, self._skipping = bytes(self._partial), bytearray(), False
        return [line] if line else []

    def _extend(self, piece: bytes) -> list[Overlong]:
        if self._skipping:
            return []
        self._partial += piece
        if len(self._partial) - self._partial.endswith(b"\r") <= self._limit:
            return []
        refused = Overlong(bytes(self._partial[:_HEAD_BYTES]))
        self._partial, self._skipping = bytearray(), True
        return [refused]
