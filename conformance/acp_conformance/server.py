"""One running server, as its client sees it."""

import itertools
import json
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from acp_conformance.expect import ABSENT, ANYTHING, TEXT, Failed, Json, Lost, expect, matches, show
from acp_conformance.process import Process

# These bound the kit's memory against a server that never stops printing.
LONGEST_NOTED_LINE = 2000
MOST_NOTED_LINES = 1000
MOST_MESSAGES = 200_000

RESPONSE = {"method": ABSENT, "id": ANYTHING}


@dataclass
class Record:
    """What passed between the kit and all of its servers."""

    exchange: deque[str] = field(default_factory=lambda: deque(maxlen=MOST_NOTED_LINES))
    stray_output: deque[str] = field(default_factory=lambda: deque(maxlen=10))
    longest_line: int = 0
    sessions: list[str] = field(default_factory=list)


def is_json_rpc(value: object) -> bool:
    messages = value if isinstance(value, list) and value else [value]
    return all(matches(message, {"jsonrpc": "2.0"}) for message in messages)


def request(request_id: object, method: str, params: object) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


class Server:
    def __init__(self, name: str, command: Sequence[str], timeout: float, record: Record) -> None:
        self.name = name
        self.timeout = timeout
        self.record = record
        self.initialize_result: Json = {}
        # In order of arrival; a batch's reply is one item, a list.
        self.received: list[Any] = []
        self._ids = itertools.count(1000)
        self._methods: dict[int, str] = {}
        self._arrived = threading.Condition()
        self._ended = False
        self.note("*", b"started")
        self.process = Process(command, self._read_stdout, self._read_stderr)

    def mark(self) -> int:
        """The position of the next message, for `since`."""
        return len(self.received)

    def write(self, data: bytes) -> None:
        self.note(">", data)
        self.process.write(data)

    def send(self, *messages: object) -> None:
        self.write(b"".join(json.dumps(message).encode() + b"\n" for message in messages))

    def notify(self, method: str, **params: object) -> None:
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def answer(self, asked: Json, result: Json) -> None:
        self.send({"jsonrpc": "2.0", "id": asked["id"], "result": result})

    def start(self, method: str, **params: object) -> int:
        request_id = next(self._ids)
        self._methods[request_id] = method
        self.send(request(request_id, method, params))
        return request_id

    def response(self, request_id: int) -> Json:
        what = f"the reply to {self._methods[request_id]}"
        response: Json = self.wait(what, RESPONSE | {"id": request_id})
        return response

    def result(self, request_id: int) -> Any:
        response = self.response(request_id)
        if "result" not in response or "error" in response:
            raise Failed(f"the reply to {self._methods[request_id]}", "a result", show(response))
        return response["result"]

    def call(self, method: str, **params: object) -> Any:
        return self.result(self.start(method, **params))

    def refuses(self, code: object, method: str, **params: object) -> Json:
        response = self.response(self.start(method, **params))
        refusal = {"result": ABSENT, "error": {"code": code, "message": TEXT}}
        expect(f"the reply to {method}", response, refusal)
        error: Json = response["error"]
        return error

    def wait(self, what: str, pattern: object, since: int = 0) -> Any:
        """Return the first message that matches, whether it has come already or is to come."""
        found: list[Any] = []

        def look() -> bool:
            nonlocal since
            found.extend(item for item in self.received[since:] if matches(item, pattern))
            since = len(self.received)
            return bool(found) or self._ended

        with self._arrived:
            self._arrived.wait_for(look, self.timeout)
        if found:
            return found[0]
        raise Lost(what, show(pattern), self._silence())

    def stop(self) -> int | None:
        """End its input, and return its exit status, or None if it goes on running."""
        self.note("*", b"end of input")
        self.process.close_input()
        return self.process.exit_status(self.timeout)

    def kill(self) -> None:
        if self.process.exit_status(timeout=0) is None:
            self.note("*", b"killed")
        self.process.kill()

    def note(self, sign: str, data: bytes) -> None:
        for line in data.splitlines():
            text = line[:LONGEST_NOTED_LINE].decode(errors="replace")
            cut = f"... ({len(line)} bytes)" if len(line) > LONGEST_NOTED_LINE else ""
            self.record.exchange.append(f"{self.name} {sign} {text}{cut}")

    def _silence(self) -> str:
        status = self.process.exit_status(timeout=1 if self._ended else 0)
        if status is not None:
            return f"nothing: the server exited with status {status}"
        if self._ended:
            return "nothing: the server closed its stdout"
        return f"nothing like it in {self.timeout:g} s"

    def _read_stderr(self, line: bytes) -> None:
        self.note("!", line)

    def _read_stdout(self, line: bytes) -> None:
        self.note("<", line)
        self.record.longest_line = max(self.record.longest_line, len(line))
        try:
            message = json.loads(line.decode())
        except (ValueError, RecursionError):
            message = None
        with self._arrived:
            if not line:
                self._ended = True
            elif not is_json_rpc(message):
                self.record.stray_output.append(line[:200].decode(errors="replace"))
            elif len(self.received) < MOST_MESSAGES:
                self.received.append(message)
            self._arrived.notify_all()
