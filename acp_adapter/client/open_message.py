"""The agent's message while it streams."""

from io import StringIO
from typing import Literal

from acp_adapter.client.nodes import MessageNode
from acp_wire.codec import Json, as_text, repair_surrogates


class OpenMessage:
    """Joins chunks as they come, so that drawing after each one does not walk them all again."""

    def __init__(self, seq: int) -> None:
        self._seq = seq
        self._blocks: list[tuple[Json, StringIO | None]] = []
        self._truncated = False

    def add(self, block: Json, text_type: str, truncated: bool) -> None:
        self._truncated |= truncated
        if block.get("type") != "text":
            self._blocks.append((block, None))
            return
        last, text = self._blocks[-1] if self._blocks else ({}, None)
        if text is None or last["type"] != text_type:
            text = StringIO()
            self._blocks.append(({"type": text_type}, text))
        text.write(as_text(block.get("text")))

    def node(self, status: Literal["streaming", "settled"]) -> MessageNode:
        content = [
            block if text is None else block | {"text": repair_surrogates(text.getvalue())}
            for block, text in self._blocks
        ]
        return MessageNode(self._seq, "assistant", content, status, self._truncated)
