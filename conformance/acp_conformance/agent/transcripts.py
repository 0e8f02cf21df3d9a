"""What the scripted agent keeps of its sessions, for load, list and fork."""

import json
import os
import re
import time
from contextlib import suppress
from typing import Any

from acp_conformance.agent.channel import INVALID_PARAMS, NOT_FOUND, Json, RpcError

Entry = tuple[str, Any]
"""`user` or `agent` with a text, `message` with the role and id of the texts that follow, `update`
or `update-v2` with the params of a `session/update`, `cursor` with its id, or `info` with fields of
the session's row in the list."""


def fresh_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(8).hex()}"


def now() -> str:
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    return time.strftime(f"%Y-%m-%dT%H:%M:%S.{nanoseconds // 1000:06}Z", time.gmtime(seconds))


class Transcripts:
    """Each session's entries: in a directory if there is one, else in memory."""

    def __init__(self, directory: str | None) -> None:
        self._directory = directory
        self._in_memory: dict[str, list[Entry]] = {}

    def create(self, cwd: str) -> str:
        session_id = fresh_id("scripted")
        if self._directory:
            os.makedirs(self._directory, exist_ok=True)
        self.add(session_id, "info", {"cwd": cwd, "updatedAt": now()})
        return session_id

    def add(self, session_id: str, kind: str, value: object) -> None:
        if self._directory:
            with open(self._path(session_id), "a+b", buffering=0) as file:
                file.seek(max(file.tell() - 1, 0))
                gap = b"" if file.read(1) in (b"", b"\n") else b"\n"  # after a torn line
                file.write(gap + json.dumps([kind, value]).encode() + b"\n")
        else:
            self._in_memory.setdefault(session_id, []).append((kind, value))

    def read(self, session_id: str) -> list[Entry]:
        if session_id in self._in_memory:
            return list(self._in_memory[session_id])
        is_ours = self._directory and re.fullmatch(r"\w+", session_id)
        if not (is_ours and os.path.exists(self._path(session_id))):
            raise RpcError(NOT_FOUND, f"No such session: {session_id}")
        entries = []
        with open(self._path(session_id), "rb") as file:
            for line in file:
                with suppress(ValueError):  # a kill has torn it
                    kind, value = json.loads(line)
                    entries.append((kind, value))
        return entries

    def fork(self, session_id: str, cwd: str, cursor_id: str | None) -> str:
        entries = self.read(session_id)
        if cursor_id is not None:
            if ("cursor", cursor_id) not in entries:
                raise RpcError(INVALID_PARAMS, f"No such cursor: {cursor_id}")
            entries = entries[: entries.index(("cursor", cursor_id)) + 1]
        fork_id = self.create(cwd)
        for kind, value in entries:
            if kind != "info":
                # An update names its session, also as the sender of a message to a subagent.
                self.add(fork_id, kind, json.loads(json.dumps(value).replace(session_id, fork_id)))
        return fork_id

    def page(self, cwd: str | None, cursor: str | None, size: int) -> Json:
        """A reply to `session/list`, newest first. A cursor is the place of a page's last row."""
        if cursor is not None and not re.fullmatch(r"\S+Z \w+", cursor):
            raise RpcError(INVALID_PARAMS, f"No such cursor: {cursor}")
        rows = (row for row in map(self._row, self._ids()) if "cwd" in row)
        placed = {f"{r['updatedAt']} {r['sessionId']}": r for r in rows if cwd in (None, r["cwd"])}
        places = sorted((p for p in placed if cursor is None or p < cursor), reverse=True)
        more = {"nextCursor": places[size - 1]} if len(places) > size else {}
        return {"sessions": [placed[place] for place in places[:size]], **more}

    def _row(self, session_id: str) -> Json:
        row = {"sessionId": session_id}
        for kind, value in self.read(session_id):
            if kind == "info":
                row |= value
            elif kind == "user":
                row.setdefault("title", value.partition("\n")[0])
        return row

    def _ids(self) -> list[str]:
        if not (self._directory and os.path.isdir(self._directory)):
            return list(self._in_memory)
        names = (re.fullmatch(r"(scripted_\w+)\.jsonl", n) for n in os.listdir(self._directory))
        return [name[1] for name in names if name]

    def _path(self, session_id: str) -> str:
        return f"{self._directory}/{session_id}.jsonl"
