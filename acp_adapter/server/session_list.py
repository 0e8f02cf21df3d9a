"""`session/list`, from the store's index. It opens no log."""

from datetime import UTC, datetime, timedelta

from acp_adapter.server.request import Request
from acp_adapter.store.base import Store
from acp_adapter.store.records import SessionInfo
from acp_wire import acp
from acp_wire.codec import Json
from acp_wire.errors import InvalidParams

_LIST_PAGE = 50
_EPOCH = datetime.fromtimestamp(0, UTC)


async def list_sessions(request: Request, params: acp.ListParams) -> Json:
    cwd, before = params.get("cwd"), _position(params.get("cursor"))
    unused = [id for id, session in request.client.sessions.items() if not session.log.work["turn"]]

    def read(store: Store) -> list[SessionInfo]:
        found = store.listed(_LIST_PAGE + 1, cwd, before)
        for info in filter(None, map(store.info, unused)):
            if not info.listed and cwd in (None, info.cwd):
                found += [info] if before is None or (info.updated, info.key) < before else []
        return found

    found = await request.client.logs.store.run(read)
    found.sort(key=lambda info: (info.updated, info.key), reverse=True)
    page: Json = {"sessions": [_listing(info) for info in found[:_LIST_PAGE]]}
    if len(found) > _LIST_PAGE:
        page["nextCursor"] = f"{found[_LIST_PAGE - 1].updated}:{found[_LIST_PAGE - 1].key}"
    return page


def _position(cursor: str | None) -> tuple[int, int] | None:
    if cursor is None:
        return None
    parts = cursor.split(":")
    if len(parts) != 2 or not all(p.removeprefix("-").isdecimal() and len(p) < 18 for p in parts):
        raise InvalidParams("Invalid params: cursor: pass a nextCursor of session/list, or none.")
    return int(parts[0]), int(parts[1])


def _listing(info: SessionInfo) -> Json:
    updated = (_EPOCH + timedelta(milliseconds=info.updated)).isoformat(timespec="milliseconds")
    entry = {"sessionId": info.id, "cwd": info.cwd, "updatedAt": updated}
    return {**entry, "title": info.title} if info.title else entry  # some editors trip on null
