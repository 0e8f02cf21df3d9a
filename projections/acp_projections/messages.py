"""Messages as plain text, whichever format their blocks are in."""

from collections.abc import Iterator
from typing import Any

from acp_wire.acp import block_text
from acp_wire.codec import Json, as_object, as_objects, as_text


def spoken_blocks(message: Json, reasoning: bool = False) -> Iterator[Json]:
    """The blocks that say something, with a tool's result unwrapped."""
    for block in as_objects(message.get("content")):
        if block.get("type") == "tool-result":
            yield from spoken_blocks(block)
        elif block.get("type") != "tool-call" and (reasoning or block.get("type") != "reasoning"):
            yield block


def message_text(message: Json, reasoning: bool = True) -> str:
    return "\n".join(block_text(block) for block in spoken_blocks(message, reasoning))


def result_call_id(data: Json) -> str:
    """The call that a `tool/result` answers."""
    message = as_object(data.get("message"))
    return as_text(as_object(message.get("source")).get("callId") or message.get("toolCallId"))


def leaves(value: Any) -> Iterator[str]:
    """Every string within a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
