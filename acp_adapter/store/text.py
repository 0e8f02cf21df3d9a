"""The words of an event, as search indexes and finds them."""

from acp_adapter.store.rows import Row
from acp_projections import Event
from acp_projections.messages import leaves, message_text
from acp_projections.runtime_context import is_context
from acp_projections.surface import message_of
from acp_wire.codec import as_object, as_text, repair_surrogates

SEARCHED_TYPES = frozenset(
    {
        "user/message",
        "assistant/message",
        "tool/call",
        "tool/result",
        "session/title",
        "command/run",
        "command/done",
    }
)

# Indexing a huge event would stall the turn. It is indexed as this mark, and every search reads it.
UNINDEXED = "\x01\x01\x01"
_LARGEST_INDEXED = 256 * 1024


def indexed_text(row: Row) -> str:
    if row.type not in SEARCHED_TYPES:
        return ""
    if len(row.body) > _LARGEST_INDEXED:
        return UNINDEXED
    return searched_text(row.events()[0]).casefold()


def searched_text(event: Event) -> str:
    return storable(_words(event))


def storable(text: str) -> str:
    """Text that any database takes: no half of a surrogate pair, and no NUL."""
    return as_text(repair_surrogates(text)).replace("\x00", " ")


def _words(event: Event) -> str:
    data = event.data
    match event.type:
        case "session/title":
            return as_text(data.get("title"))
        case "command/run":
            return f"/{as_text(data.get('name'))} {as_text(data.get('args'))}"
        case "command/done":
            return as_text(data.get("text"))
        case "tool/call" if "toolCall" not in data:  # ours are found by their result
            return f"{as_text(data.get('name'))} {as_text(data.get('arguments'))}"
    message = message_of(event)
    if message is None or is_context(message):
        return ""
    call = as_object(data.get("toolCall"))
    return "\n".join([*leaves([call.get("title"), call.get("rawInput")]), message_text(message)])
