"""Remove the rows of sessions that are gone, in short transactions."""

from acp_adapter.store.base import Store
from acp_adapter.store.database import WHOLE_STORE, marks
from acp_adapter.store.records import DELETED, DRAFT, LIVE

_PACKS_A_STEP, _LOOSE_BYTES_A_STEP, _LOOSE_ROWS_A_STEP = 8, 2 * 1024 * 1024, 1024
_READERS_SECONDS = 5


def erase_hidden(store: Store) -> None:
    """Erase every deleted session, and every draft whose maker has gone. A kill loses nothing."""
    hidden = store.execute(f"SELECT key, id, stage FROM sessions WHERE stage <> {LIVE}")
    drafts = {id: key for key, id, stage in hidden if stage == DRAFT}
    abandoned = [drafts[id] for id in drafts.keys() - store.leased(list(drafts))]
    sessions = [key for key, _, stage in hidden if stage == DELETED]
    sessions += [key for key in abandoned if discard_draft(store, key)]
    if not sessions:
        return
    for session in sessions:
        while _erase_packs(store, session) or _erase_loose_rows(store, session):
            pass
    store.erase_deleted_terms()
    for session in sessions:  # last, since these rows say that there is work left
        with store.step(session):
            for table in "checkpoints", "loose_rows":
                store.write(f"DELETE FROM {table} WHERE session = ?", (session,))
            store.write("DELETE FROM sessions WHERE key = ?", (session,))
    store.trim_files(_READERS_SECONDS)


def discard_draft(store: Store, session: int) -> bool:
    """False if it has been published meanwhile."""
    sql = f"UPDATE sessions SET stage = {DELETED} WHERE key = ? AND stage = {DRAFT} RETURNING key"
    with store.transaction(session):
        return bool(store.execute(sql, (session,)))


def _erase_packs(store: Store, session: int) -> bool:
    # Under one lock, or a parent and its fork could each leave a pack to the other.
    with store.step(WHOLE_STORE):
        packs = store.execute(
            "DELETE FROM links WHERE session = ? AND seq IN"
            f" (SELECT seq FROM links WHERE session = ? ORDER BY seq DESC LIMIT {_PACKS_A_STEP})"
            " RETURNING pack",
            (session, session),
        )
        if packs:
            store.write(
                f"DELETE FROM packs WHERE id IN ({marks(len(packs))})"
                " AND NOT EXISTS (SELECT 1 FROM links WHERE pack = packs.id)",
                [id for (id,) in packs],
            )
    return bool(packs)


def _erase_loose_rows(store: Store, session: int) -> bool:
    sql = "SELECT seq, length(body) FROM loose_rows WHERE session = ? ORDER BY seq DESC LIMIT ?"
    first, size = None, 0
    for seq, length in store.execute(sql, (session, _LOOSE_ROWS_A_STEP)):
        if size < _LOOSE_BYTES_A_STEP:
            first, size = seq, size + length
    if first is not None:
        with store.step(session):
            store.write("DELETE FROM loose_rows WHERE session = ? AND seq >= ?", (session, first))
    return first is not None
