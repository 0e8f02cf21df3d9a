"""Version 2 can replace a message's content. Version 1 can only add to it."""

from dataclasses import dataclass
from zlib import crc32

from acp_adapter.codec.v2.members import Lossy, is_known_block
from acp_wire.acp import block_text, chunk, text_block
from acp_wire.codec import Json, as_object, as_objects, as_text, dumps

UPSERTS = ("user_message", "agent_message", "agent_thought")
CHUNKS = tuple(f"{kind}_chunk" for kind in UPSERTS)
REWRITTEN = "~rewritten-"
"""A message that was rewritten goes on as another, with this and a number after its id."""

_UTF_16 = "utf-16-le"  # an emoji that was cut in two has the same bytes as a whole one


@dataclass(slots=True)
class _Said:
    """Enough of a message to tell whether a text starts with it."""

    size: int = 0
    checksum: int = 0
    rewrites: int = 0

    def add(self, data: bytes) -> None:
        self.size, self.checksum = self.size + len(data), crc32(data, self.checksum)


class Messages:
    def __init__(self) -> None:
        self._said: dict[tuple[str, str], _Said] = {}

    def absorb(self, updates: list[Json]) -> bool:
        """Take them if all are text of one message of the agent, which needs no translation."""
        kind, id = updates[0].get("sessionUpdate"), updates[0].get("messageId")
        if kind not in CHUNKS[1:] or (said := self._of(kind, updates[0])).rewrites:
            return False
        try:  # this runs for every token
            texts = [
                content["text"]
                for update in updates
                if update["messageId"] == id
                and update["sessionUpdate"] == kind
                and (content := update["content"])["type"] == "text"
            ]
            text = "".join(texts)
        except (KeyError, TypeError):
            return False
        if len(texts) == len(updates):
            said.add(text.encode(_UTF_16, "surrogatepass"))
        return len(texts) == len(updates)

    def chunk(self, update: Json) -> Json | Lossy:
        kind, block = update["sessionUpdate"], as_object(update.get("content"))
        said = self._of(kind, update)
        said.add(_as_bytes(block))
        if is_known_block(block) and not said.rewrites:
            return update
        return Lossy([_chunk(kind, update, said, block)])

    def upsert(self, update: Json) -> Lossy:
        """What is new in it."""
        if not isinstance(update.get("content", False), list | None):
            return Lossy([])
        kind, blocks = f"{update['sessionUpdate']}_chunk", as_objects(update["content"])
        said, pieces = self._of(kind, update), [_as_bytes(block) for block in blocks]
        whole, skip, chunks = b"".join(pieces), said.size, []
        if len(whole) < skip or crc32(whole[:skip]) != said.checksum:
            skip, said.rewrites = 0, said.rewrites + 1
        said.size, said.checksum = len(whole), crc32(whole)
        for block, piece in zip(blocks, pieces, strict=True):
            if 0 < skip < len(piece):
                block = {**block, "text": piece[skip:].decode(_UTF_16, "surrogatepass")}
            if skip < len(piece):
                chunks.append(_chunk(kind, update, said, block))
            skip = max(0, skip - len(piece))
        return Lossy(chunks)

    def _of(self, kind: str, update: Json) -> _Said:
        key = kind, as_text(update.get("messageId"))
        return self._said.get(key) or self._said.setdefault(key, _Said())


def _chunk(kind: str, update: Json, said: _Said, block: Json) -> Json:
    id = as_text(update.get("messageId")) + f"{REWRITTEN}{said.rewrites}" * bool(said.rewrites)
    return chunk(kind, block if is_known_block(block) else text_block(block_text(block)), id)


def _as_bytes(block: Json) -> bytes:
    text = as_text(block.get("text")) if block.get("type") == "text" else dumps(block).decode()
    return text.encode(_UTF_16, "surrogatepass")
