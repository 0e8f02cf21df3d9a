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


def message_in(data: Json) -> Json:
    """The message in an event's data. Early Harness logs have its members in the data itself."""
    if "message" in data or "content" not in data:
        return as_object(data.get("message"))
    if "callId" not in data:
        source = {**as_object(data.get("provenance")), "kind": "model"}
        return {"role": "assistant", "content": data["content"], "source": source}
    result = {"toolCallId": data["callId"], "content": data["content"]}
    return {
        "role": "user",
        "content": [{"type": "tool-result", **result, "isError": data.get("isError") is True}],
        "source": {"kind": "tool", "callId": data["callId"]},
    }


def result_call_id(data: Json) -> str:
    """The call that a `tool/result` answers."""
    message = message_in(data)
    return as_text(as_object(message.get("source")).get("callId") or message.get("toolCallId"))


def leaves(value: Any) -> Iterator[str]:
    """Every string within a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
