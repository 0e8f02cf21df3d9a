"""The words of an event, as search indexes and finds them."""

from collections.abc import Iterator

from acp_adapter.store.rows import Row
from acp_projections import Event
from acp_projections.messages import leaves, message_text
from acp_projections.runtime_context import is_context
from acp_projections.surface import message_of
from acp_wire.acp import block_text
from acp_wire.codec import Json, as_object, as_objects, as_text, repair_surrogates

SEARCHED_TYPES = frozenset(
    {
        "user/message",
        "assistant/message",
        "tool/call",
        "tool/result",
        "tool/amend",
        "agent/subagent",
        "session/title",
        "command/run",
        "command/done",
    }
)

# A huge event would hold the write lock for long. It is indexed as this mark, and always read.
UNINDEXED = "\x01\x01\x01"
_LARGEST_BODY, _MOST_INDEXED_CHARS = 2 * 1024 * 1024, 256 * 1024


def indexed_text(row: Row) -> str:
    """Each word once, since no word of a query has a space.

    Two spaces follow each, so that every character of it starts a trigram.
    """
    if row.type not in SEARCHED_TYPES:
        return ""
    if len(row.body) > _LARGEST_BODY:
        return UNINDEXED
    text = "  ".join([*set(searched_text(row.events()[0]).casefold().split()), ""])
    return text if len(text) <= _MOST_INDEXED_CHARS else UNINDEXED


def searched_text(event: Event) -> str:
    return storable(_words(event))


def storable(text: str) -> str:
    """Text that any database takes: no half of a surrogate pair, and no NUL."""
    return as_text(repair_surrogates(text)).replace("\x00", " ")


def _words(event: Event) -> str:
    data = event.data
    match event.type:
        case "agent/subagent" if data.get("type") in ("assistant/message", "tool/result"):
            inner = as_object(data.get("data"))
            said = message_text(as_object(inner.get("message")))
            return "\n".join([*_heading(as_object(inner.get("toolCall"))), said])
        case "session/title":
            return as_text(data.get("title"))
        case "command/run":
            return f"/{as_text(data.get('name'))} {as_text(data.get('args'))}"
        case "command/done":
            return as_text(data.get("text"))
        case "tool/call" if "toolCall" not in data:  # ours are found by their result
            return f"{as_text(data.get('name'))} {as_text(data.get('arguments'))}"
        case "tool/amend":
            call = as_object(data.get("toolCall"))
            shown = (block_text(as_object(item.get("content"))) for item in _content_of(call))
            return "\n".join([*_heading(call), *shown])
    message = message_of(event)
    if message is None or is_context(message):
        return ""
    return "\n".join([*_heading(as_object(data.get("toolCall"))), message_text(message)])


def _heading(call: Json) -> Iterator[str]:
    return leaves([call.get("title"), call.get("rawInput")])


def _content_of(call: Json) -> list[Json]:
    return [item for item in as_objects(call.get("content")) if "content" in item]
