"""The text that tells one of an agent's sessions the messages it has not seen."""

from collections.abc import Iterable
from typing import NamedTuple

from acp_projections.events import Event
from acp_projections.messages import message_text
from acp_projections.nodes import MessageNode, ToolNode
from acp_projections.tool_call import NO_RESULT, result_blocks
from acp_projections.transcript import Transcript
from acp_wire.acp import content_text
from acp_wire.codec import as_text, dumps

LEAD_IN = (
    "Earlier messages of this conversation, which you have not seen, are quoted here. "
    "They are a record, not new requests. The user's new message follows them."
)
_LEFT_OUT = "[Older messages were left out for size.]"
_LONGEST_TOOL_INPUT, _LONGEST_TOOL_OUTPUT = 500, 2000
_TOOL_LABELS = {"failed": "Tool call, failed", "completed": "Tool call"}


class HandOver(NamedTuple):
    text: str
    messages: int
    complete: bool


def hand_over(newest_first: Iterable[Event], budget: int) -> HandOver | None:
    """The newest messages that fit in `budget` characters. It reads no further than that."""
    entries: list[str] = []
    room, complete = budget, True
    for entry in filter(None, map(_entry, newest_first)):
        if len(entry) > room:
            complete = False
            if not entries or len(entry) > budget:  # it would never fit whole
                entries.append(_cut(entry, room))
            break
        entries.append(entry)
        room -= len(entry)
    if not entries:
        return None
    parts = [LEAD_IN, *([] if complete else [_LEFT_OUT]), *reversed(entries)]
    return HandOver("\n\n".join(parts), len(entries), complete)


def _entry(event: Event) -> str:
    match Transcript([event.to_json()], for_model=True).nodes:
        case [MessageNode(role=role, content=content)]:
            text = message_text({"content": content}, reasoning=False)
            return _quoted(role.title(), text) if text else ""
        case [ToolNode(call=call)]:
            given = dumps(call["rawInput"]).decode() if call.get("rawInput") else ""
            asked = _cut(f"{as_text(call.get('title'))} {given}".strip(), _LONGEST_TOOL_INPUT)
            output = _cut(content_text(result_blocks(call)), _LONGEST_TOOL_OUTPUT)
            doubt = NO_RESULT if "error" in event.data and "toolCall" in event.data else ""
            label = _TOOL_LABELS.get(as_text(call.get("status")), "Tool call, still running")
            return _quoted(label, "\n".join(filter(None, (asked, output, doubt))))
    return ""


def _quoted(speaker: str, text: str) -> str:
    """Every line is marked, so that no text can pose as another speaker's."""
    return "\n> ".join([f"{speaker}:", *text.splitlines()])


def _cut(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return f"{text[:length]} [{len(text) - length} more characters were left out.]"
