"""The scripted agent's end of a JSON-RPC connection on stdio."""

import contextlib
import itertools
import json
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn

Json = dict[str, Any]

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
AUTH_REQUIRED = -32000
NOT_FOUND = -32002
UNSUPPORTED_VERSION = -32022
REQUEST_CANCELLED = -32800

WINDOW_TITLE = "\x1b]0;scripted agent\x07"


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: Json | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data

    def to_wire(self) -> Json:
        return {"code": self.code, "message": str(self)} | (
            {"data": self.data} if self.data else {}
        )


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def to_utf8(text: str) -> bytes:
    # Half a surrogate pair comes out as \udXXX, which is also its JSON escape.
    return text.encode(errors="backslashreplace")


def crash(status: int) -> NoReturn:
    print(f"scripted agent: crashing with status {status}", file=sys.stderr, flush=True)
    os._exit(status)


class Channel:
    """Any thread may write; one reads."""

    def __init__(self, *, crlf: bool, window_title: bool, record: str | None) -> None:
        self._prefix = WINDOW_TITLE if window_title else ""
        self._newline = "\r\n" if crlf else "\n"
        self._record = record
        self._writing = threading.Lock()
        self._ids = itertools.count()
        self._waiting: dict[object, Callable[[Json], None]] = {}

    def write_lines(self, lines: Iterable[str]) -> None:
        text = (self._newline + self._prefix).join(lines)
        unsent = memoryview(to_utf8(self._prefix + text + self._newline))
        # When the client has gone, the end of input follows and decides what happens.
        with self._writing, contextlib.suppress(OSError):
            while unsent:
                unsent = unsent[os.write(sys.stdout.fileno(), unsent) :]

    def notify(self, method: str, params: Json) -> None:
        self._send(method=method, params=params)

    def request(self, method: str, params: Json, on_response: Callable[[Json], None]) -> None:
        request_id = next(self._ids)
        self._waiting[request_id] = on_response
        self._send(id=request_id, method=method, params=params)

    def answer(self, request_id: object, outcome: object) -> None:
        if isinstance(outcome, RpcError):
            self._send(id=request_id, error=outcome.to_wire())
        else:
            self._send(id=request_id, result=outcome)

    def incoming(self) -> Iterator[Json]:
        """Yield requests and notifications, and hand responses to whoever asked."""
        for raw in sys.stdin.buffer:
            line = raw.decode("utf-8-sig", errors="replace").strip()
            if not line:
                continue
            try:
                message = json.loads(line)
            except ValueError as error:
                self._keep(to_json(line))
                self.answer(None, RpcError(PARSE_ERROR, f"Not JSON: {error}"))
                continue
            self._keep(line)
            match message:
                case {"method": str(), "id": str() | int() | None}:
                    yield message
                case {"method": str()} if "id" not in message:
                    yield message
                case {"id": str() | int() | None as request_id} if "method" not in message:
                    if on_response := self._waiting.pop(request_id, None):
                        on_response(message)
                case _:
                    self.answer(None, RpcError(INVALID_REQUEST, "Not one JSON-RPC message"))

    def _send(self, **fields: object) -> None:
        self.write_lines([to_json({"jsonrpc": "2.0", **fields})])

    def _keep(self, message_json: str) -> None:
        if self._record:
            # One unbuffered append, so that several agents can share the file.
            with open(self._record, "ab", buffering=0) as record:
                record.write(to_utf8(f'{{"pid":{os.getpid()},"message":{message_json}}}\n'))
