"""Pages of a log, read backwards and spliced together from the stored JSON."""

from collections.abc import Collection, Iterator
from itertools import chain

from acp_adapter.session.event_log import EventLog
from acp_adapter.store.rows import Row
from acp_wire.codec import Json, dumps
from acp_wire.limits import MAX_PAGE_BYTES, MAX_PAGE_EVENTS, MAX_PAYLOAD
from acp_wire.shrink import fit_event, shrink

DEFAULT_MESSAGES = 50
_MESSAGE_TYPES = ("user/message", "assistant/message")
_MAX_VALUES_BYTES = MAX_PAYLOAD - MAX_PAGE_BYTES


def baseline(log: EventLog, keys: Collection[str] | None) -> bytes:
    """Every value as of the session's last seq."""
    values = {k: v for k, v in log.fold.values().items() if keys is None or k in keys}
    block: Json = {"asOfSeq": log.last_seq, "values": values}
    if len(encoded := dumps(block)) <= _MAX_VALUES_BYTES:
        return encoded
    share = _MAX_VALUES_BYTES // (len(values) + 1)
    cut = {k: v if len(dumps(v)) <= share else shrink(v, share) for k, v in values.items()}
    return dumps({**block, "values": cut, "truncated": True})


def page(
    log: EventLog,
    before_seq: int | None,
    max_messages: int,
    stream: bool,
    projections: bytes | None,
) -> bytes:
    tail = b"" if projections is None else b',"projections":' + projections
    last = log.last_seq if before_seq is None else min(before_seq - 1, log.last_seq)
    events: list[bytes] = []
    size = messages = 0
    has_more = False
    for type, event in _newest_first(log, last, stream):
        size += len(event) + 1
        is_full = messages >= max_messages or len(events) >= MAX_PAGE_EVENTS
        if events and (is_full or size > MAX_PAGE_BYTES):
            has_more = True
            break
        events.append(fit_event(event, MAX_PAYLOAD - len(tail)))
        messages += type in _MESSAGE_TYPES
    return b'{"events":[%b],"hasMore":%b%b}' % (b",".join(reversed(events)), dumps(has_more), tail)


def _newest_first(log: EventLog, last: int, stream: bool) -> Iterator[tuple[str, bytes]]:
    settled = -1 if stream else min(last, log.work["settledSeq"])
    rows: Iterator[Row] = chain(
        log.rows(settled + 1, last, backward=True),
        log.rows(0, settled, settled=True, backward=True),
    )
    return ((row.type, event) for row in rows for event in reversed(row.encoded()))
