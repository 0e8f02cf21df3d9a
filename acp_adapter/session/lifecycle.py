"""Open, fork, import and delete whole logs. Calls block, so the server makes them off its loop."""

import time
from collections.abc import Iterable
from contextlib import suppress

from acp_adapter.plugin.registrations import Registrations
from acp_adapter.session import checkpoints
from acp_adapter.session.event_log import EventLog, now_ms
from acp_adapter.session.recorder import new_id
from acp_adapter.session.repair import TURN_LEASE, close_all, repair
from acp_adapter.store.base import Store
from acp_adapter.store.erasure import erase_hidden
from acp_adapter.store.errors import NoSuchSession, StoreError, reading_log
from acp_adapter.store.records import SessionInfo
from acp_adapter.store.rows import Row
from acp_wire.errors import InvalidParams

DELETE_PATIENCE_SECONDS = 10
LEASE_RETRY_SECONDS = 0.02


def open_log(store: Store, info: SessionInfo, plugins: Registrations) -> EventLog:
    """The log, folded and repaired. A store that cannot be written can still be read."""
    with reading_log(info.id):
        log = EventLog(store, info, plugins)
        with suppress(StoreError):
            repair(log)
            log.checkpoint()
    list(log.take_news())
    return log


def fork(
    parent: EventLog, at_seq: int | None = None, cwd: str | None = None, exact: bool = False
) -> str:
    store, last = parent.store, parent.last_seq if at_seq is None else at_seq
    if last > parent.last_seq:
        raise InvalidParams(f"Invalid params: atSeq: the log ends at {parent.last_seq}.")
    with store.transaction(durable=True):
        info = store.create(new_id(), cwd or parent.info.cwd, now_ms(), parent.session_id, last + 1)
        checkpoints.inherit(store, parent.info.key, info.key, last)
        store.append(info.key, parent.rows(0, last))
        log = EventLog(store, info, parent.plugins)
        log.call_plugin = parent.call_plugin
        if log.last_seq < last:
            raise NoSuchSession(parent.session_id)
        with log.write() as writer:
            close_all(writer)
            for hook in () if exact else parent.plugins.fork_hooks:
                writer.run_hook(hook)
        log.checkpoint()
    return info.id


def import_rows(
    store: Store,
    plugins: Registrations,
    id: str,
    cwd: str,
    created: int,
    rows: Iterable[Row],
    count: int,
) -> None:
    """Take in another store's log of `count` events, whole or not at all."""
    with store.transaction(durable=True):
        info = store.create(id, cwd, created, inherited=count)
        store.append(info.key, rows)
        log = EventLog(store, info, plugins)
        with log.write() as writer:
            close_all(writer)
            for hook in plugins.import_hooks:
                writer.run_hook(hook)
        log.checkpoint()
    list(log.take_news())


def request_cancel(log: EventLog) -> None:
    """Have whichever process runs the open turn cancel it."""
    log.refresh()
    if log.work["turnStart"] is not None:
        log.store.request_cancel(log.info.key, log.work["turn"])


def delete(log: EventLog) -> None:
    """A running turn is cancelled first. If its owner is stuck, it fails at its next write."""
    deadline = time.monotonic() + DELETE_PATIENCE_SECONDS
    while (lease := log.lease(TURN_LEASE)) is None and time.monotonic() < deadline:
        request_cancel(log)  # each time: a waiting prompt may have got in first
        time.sleep(LEASE_RETRY_SECONDS)
    try:
        erase(log.store, log.info.key)
    finally:
        if lease is not None:
            lease.release()


def erase(store: Store, session: int) -> None:
    store.delete(session)
    erase_hidden(store)
