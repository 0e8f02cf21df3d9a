"""Our file format: a header, then each event on a line, as history serves it."""

from collections.abc import Iterator

from acp_adapter.store.base import DamageHandler, Store
from acp_adapter.store.errors import NoSuchSession
from acp_adapter.store.records import SessionInfo
from acp_adapter.store.rows import Row
from acp_wire.codec import dumps

FORMAT, VERSION = "acp-adapter", 1
LOST = "adapter/lost"
_MOST_LOST = 1_000_000  # at one place: the damage may be to the count itself


def export(store: Store, info: SessionInfo, on_damage: DamageHandler) -> Iterator[bytes]:
    """The log as it stands now, some whole lines at a time.

    An event that cannot be read gives way to a placeholder, so that the rest can be imported.
    """
    last, lost = store.last_seq(info.key), list[int]()

    def note_damage(first: int, last: int) -> None:
        lost.extend(range(first, min(last + 1, first + _MOST_LOST)))
        on_damage(first, last)

    def placeholders() -> Iterator[bytes]:
        yield from (Row.new(seq, info.created, LOST, {}).body + b"\n" for seq in lost)
        lost.clear()

    header = {"type": "session", "format": FORMAT, "version": VERSION}
    yield dumps({**header, "id": info.id, "createdAt": info.created, "cwd": info.cwd}) + b"\n"
    for row in store.salvaged_rows(info.key, 0, last, note_damage):
        if lost:
            yield from placeholders()
        yield b"\n".join(row.encoded()) + b"\n"
    yield from placeholders()
    if not still_there(store, info):  # or a part would pass for the whole
        raise NoSuchSession(info.id)


def still_there(store: Store, info: SessionInfo) -> bool:
    now = store.info(info.id)
    return now is not None and now.key == info.key
