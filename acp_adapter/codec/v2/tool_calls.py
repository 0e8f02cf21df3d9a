"""An agent's tool calls and terminals as version 1 has them: whole content, and output as text."""

from base64 import b64decode
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from acp_adapter.codec.v2 import diffs
from acp_adapter.codec.v2.members import Lossy, is_known_block, without
from acp_wire.acp import block_text, text_block
from acp_wire.codec import Json, as_object, as_objects, as_text, dumps
from acp_wire.limits import MIB
from acp_wire.models import EXTENSION_NAME

_KINDS = ("read", "edit", "delete", "move", "search", "execute", "think", "fetch", "switch_mode")
_STATUSES = {name: name for name in ("pending", "completed", "failed")} | {"cancelled": "failed"}
_CLEARED: Json = {"title": "", "kind": "other", "status": "pending", "content": [], "locations": []}
# Sending all content again for each piece would be quadratic, so long content must grow first.
_SHORT_BYTES, _GROWTH = 2048, 1.25
_FINISHED_KEPT = 16
# A terminal's text is one line on the wire, even if each of its bytes needs an escape.
_MOST_OUTPUT_BYTES = 2 * MIB
_CUT = b"[earlier output left out]\n"


@dataclass
class _Call:
    content: list[Json] = field(default_factory=list)
    grown: int = 0
    """The bytes that pieces have added."""
    sent: int = 0
    """What `grown` was when the content was last sent."""
    is_finished: bool = False


@dataclass
class _Terminal:
    output: bytearray = field(default_factory=bytearray)
    call: str | None = None
    has_exited: bool = False


class ToolCalls:
    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._calls: dict[str, _Call] = {}
        self._terminals: dict[str, _Terminal] = {}
        self._finished: deque[str] = deque()

    def __contains__(self, id: str) -> bool:
        return id in self._seen

    def update(self, update: Json) -> Json | Lossy:
        id, patch = as_text(update.get("toolCallId")), self.fields(update)
        if id in self._seen and id not in self._calls and "content" not in update:
            return update if patch == update else Lossy([patch])  # its content is forgotten
        call = self._calls.get(id) or self._calls.setdefault(id, _Call())
        if "content" in update:
            call.content, call.sent = as_objects(update["content"]), call.grown
            self._link(id, call.content)
        elif call.sent != call.grown:
            patch["content"] = self._content(call)
        if patch.get("status") in ("completed", "failed"):
            call.is_finished = True
        self._forget_later(id)
        is_same = patch == update
        if id not in self._seen:
            self._seen.add(id)
            patch |= {"sessionUpdate": "tool_call", "title": patch.get("title", "")}
        elif is_same:
            return update
        return patch if is_same else Lossy([patch])

    def fields(self, call: Json) -> Json:
        fields = {
            key: _CLEARED[key] if value is None else value
            for key, value in call.items()
            if key != "capabilities" and (value is not None or key in _CLEARED)
        }
        if "kind" in fields and fields["kind"] not in _KINDS:
            fields["kind"] = "other"
        if (status := fields.get("status")) is not None:
            fields["status"] = _STATUSES.get(as_text(status), "in_progress")
        if status == "cancelled":
            fields["_meta"] = as_object(fields.get("_meta")) | {EXTENSION_NAME: {"status": status}}
        if "content" in fields:
            fields["content"] = self._items(as_objects(fields["content"]))
        return fields

    def content_chunk(self, update: Json) -> Lossy:
        id, item = as_text(update.get("toolCallId")), as_object(update.get("content"))
        if id not in self._seen:
            opened = self.update({**without(update, "_meta"), "content": [item]})
            return opened if isinstance(opened, Lossy) else Lossy([opened])
        if id not in self._calls:
            return Lossy([])
        self._calls[id].content = [*self._calls[id].content, item]
        self._link(id, [item])
        return self._grow(id, len(dumps(item)), is_due=False)

    def terminal(self, update: Json) -> Lossy:
        terminal = self._terminals.setdefault(as_text(update.get("terminalId")), _Terminal())
        if replaces := "output" in update:
            terminal.output.clear()
        data = as_text((as_object(update["output"]) if replaces else update).get("data"))
        with suppress(ValueError):
            terminal.output += b64decode(data)
        if len(terminal.output) > _MOST_OUTPUT_BYTES:
            del terminal.output[:-_MOST_OUTPUT_BYTES]
            terminal.output[: len(_CUT)] = _CUT
        terminal.has_exited |= update.get("exitStatus") is not None
        if (id := terminal.call) is None or id not in self._calls:
            return Lossy([])
        sent = self._grow(id, len(data) + replaces, is_due=replaces or terminal.has_exited)
        self._forget_later(id)
        return sent

    def flush(self) -> list[Json]:
        """The content that is still held back."""
        return [update for id in self._calls for update in self._grow(id, 0, True).updates]

    def _grow(self, id: str, size: int, is_due: bool) -> Lossy:
        call = self._calls[id]
        call.grown += size
        is_due = is_due or not _SHORT_BYTES <= call.grown < call.sent * _GROWTH
        if call.grown == call.sent or not is_due:
            return Lossy([])
        content = self._content(call)
        return Lossy([{"sessionUpdate": "tool_call_update", "toolCallId": id, "content": content}])

    def _content(self, call: _Call) -> list[Json]:
        call.sent = call.grown
        return self._items(call.content)

    def _items(self, content: list[Json]) -> list[Json]:
        items: list[Json] = []
        for item in content:
            kind, text = item.get("type"), ""
            if kind == "session" or (kind == "content" and is_known_block(item.get("content"))):
                items.append(item)
            elif kind == "diff":
                items += diffs.decode(item)
            elif kind != "terminal":
                text = block_text(as_object(item.get("content")) or item)
            elif terminal := self._terminals.get(as_text(item.get("terminalId"))):
                text = terminal.output.decode(errors="replace")
            if text:
                items.append({"type": "content", "content": text_block(text)})
        return items

    def _link(self, id: str, content: list[Json]) -> None:
        for terminal in _terminal_ids(content):
            self._terminals.setdefault(terminal, _Terminal()).call = id

    def _forget_later(self, id: str) -> None:
        """A few finished calls are kept, for a piece that comes late."""
        if not (call := self._calls[id]).is_finished or id in self._finished:
            return
        terminals = filter(None, map(self._terminals.get, _terminal_ids(call.content)))
        if all(terminal.has_exited for terminal in terminals):
            self._finished.append(id)
        if len(self._finished) > _FINISHED_KEPT:
            for terminal in _terminal_ids(self._calls.pop(self._finished.popleft()).content):
                self._terminals.pop(terminal, None)


def _terminal_ids(content: list[Json]) -> list[str]:
    return [as_text(item.get("terminalId")) for item in content if item.get("type") == "terminal"]
