"""A log file's events, each with its line. Only a torn end is forgiven."""

from collections.abc import Callable, Iterator
from json import JSONDecodeError
from typing import Any

from acp_adapter.archive.lines import BadLog, Line, Lines
from acp_adapter.archive.records import NO_HEADER, events_in, header_of
from acp_wire.codec import Json, TooDeep, loads
from acp_wire.limits import MAX_DEPTH

# A settled event wraps what came over the wire in a few more levels.
_MAX_DEPTH = MAX_DEPTH + 8


class _Broken(ValueError):
    """A line that a crash could have left."""


class Reader:
    def __init__(self, lines: Lines, warn: Callable[[str], None]) -> None:
        self._source, self._lines, self._warn = lines, iter(lines), warn
        first = next(self._lines, None)
        if first is None:
            raise BadLog("it is empty, or ends before its header")
        try:
            self.header = header_of(_parsed(first.text))
        except ValueError as error:
            problem = NO_HEADER if isinstance(error, _Broken) else str(error)
            raise BadLog(problem, first.number) from None

    def events(self) -> Iterator[tuple[int, Json]]:
        seq = 0
        for line in self._lines:
            try:
                for event in events_in(_parsed(line.text), self.header, seq):
                    if event["seq"] != seq:
                        raise _Broken(f"seq is {event['seq']!s:.30} where {seq} is due")
                    yield line.number, event
                    seq += 1
            except ValueError as error:
                if not isinstance(error, _Broken) or not self._is_torn_from(line, error):
                    raise BadLog(str(error), line.number) from None
                self._warn(f"the end is torn, and was dropped from line {line.number} on: {error}")
                return
        if self._source.frame_unfinished:
            self._warn("the end is torn: only the whole lines of its last frame were kept")

    def _is_torn_from(self, line: Line, error: _Broken) -> bool:
        is_cut = not line.ended and error.__cause__ is not None
        if self._source.compressed:
            return is_cut and self._source.frame_unfinished
        if is_cut or not self.header.is_harness:
            return is_cut
        # Harness syncs at each turn's end, so only what follows the last one can be torn.
        return not _may_end_turn(line) and not any(map(_may_end_turn, self._lines))


def _parsed(text: bytes) -> Any:
    try:
        return loads(text, _MAX_DEPTH)
    except TooDeep as error:
        raise ValueError(f"it is {error}") from None
    except JSONDecodeError as error:
        raise _Broken(f"it is not JSON ({error.msg}: column {error.colno})") from error
    except UnicodeDecodeError as error:
        raise _Broken(f"it is not UTF-8 (byte {error.start + 1})") from error


def _may_end_turn(line: Line) -> bool:
    return b'"turn/end"' in line.text
