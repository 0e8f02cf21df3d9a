"""The sessions that this process holds, kept in step with other processes."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

import anyio

from acp_adapter.plugin.registrations import Registrations
from acp_adapter.session import checkpoints
from acp_adapter.session.drafts import new_id
from acp_adapter.session.repair import TURN_LEASE, close_all, repair
from acp_adapter.session.session import Session
from acp_adapter.session.throttle import Throttle
from acp_adapter.session.writer import now_ms
from acp_adapter.store import open_store
from acp_adapter.store.base import Lease, Store
from acp_adapter.store.erasure import erase_hidden
from acp_adapter.store.errors import DamagedLog, NoSuchSession, StoreError, reading_log
from acp_adapter.store.records import SessionInfo
from acp_adapter.store.rows import Row
from acp_adapter.wakeup import Wakeup
from acp_wire.errors import InvalidParams

logger = logging.getLogger(__name__)

# A death makes no commit, so nothing announces it: open work is checked this often.
_OWNER_CHECK_SECONDS = 0.5
_LEASE_RETRY_SECONDS = 0.02
_DELETE_PATIENCE_SECONDS = 10


class Sessions:
    def __init__(
        self, location: str | None, plugins: Registrations, throttle: Throttle | None = None
    ) -> None:
        self.plugins = plugins
        self.on_deleted: Callable[[Session], None] = lambda session: None
        self._location = location
        self._throttle = throttle or Throttle()
        self._store: Store | None = None
        self._held: dict[str, Session] = {}
        self._holders = Counter[Session]()
        self._deleting: set[str] = set()
        self._opened = Wakeup()

    @property
    def store(self) -> Store:
        """Opened on first use. If that fails, the next use tries again."""
        if self._store is None:
            self._store = open_store(self._location)
            self._opened.fire()
        return self._store

    def create(self, cwd: str) -> str:
        return self.store.create(new_id(), cwd, now_ms()).id

    def hold(self, id: str) -> Session:
        """The session, up to date and repaired. It is followed until each hold is released."""
        if id in self._deleting:
            raise NoSuchSession(id)
        if session := self._held.get(id):
            try:
                session.refresh()
            except NoSuchSession:
                self._forget(session)
                return self.hold(id)  # it may have been imported again
        elif info := self.store.info(id):
            session = self._held[id] = self._load(info)
            self.store.watch(info.key)
        else:
            raise NoSuchSession(id)
        self._holders[session] += 1
        try:
            _try_repair(session)
        except BaseException:
            self.release(session)
            raise
        return session

    def retain(self, session: Session) -> Session:
        self._holders[session] += 1
        return session

    def release(self, session: Session) -> None:
        self._holders[session] -= 1
        if not self._holders[session]:
            del self._holders[session]
            if self._let_go(session):
                session.checkpoint()

    @contextmanager
    def using(self, id: str) -> Iterator[Session]:
        session = self.hold(id)
        try:
            yield session
        finally:
            self.release(session)

    def fork(self, parent: Session, at_seq: int | None = None, cwd: str | None = None) -> str:
        last = parent.last_seq if at_seq is None else at_seq
        if last > parent.last_seq:
            raise InvalidParams(f"Invalid params: atSeq: the log ends at {parent.last_seq}.")
        with self.store.transaction(durable=True):
            cwd = cwd or parent.info.cwd
            info = self.store.create(new_id(), cwd, now_ms(), parent.id, last + 1)
            checkpoints.inherit(self.store, parent.info.key, info.key, last)
            if self._fill(info, parent.rows(0, last)).last_seq < last:
                raise NoSuchSession(parent.id)
        return info.id

    def adopt(self, id: str, cwd: str, created: int, rows: Iterable[Row], count: int) -> None:
        """Take in another store's log of `count` events, whole or not at all."""
        with self.store.transaction(durable=True):
            session = self._fill(self.store.create(id, cwd, created, inherited=count), rows)
            with session.write() as log:
                for hook in self.plugins.import_hooks:
                    log.run_hook(hook)
            session.checkpoint()

    async def delete(self, session: Session) -> None:
        """A running turn is cancelled first. If its owner is stuck, it fails at its next write."""
        lease = None
        self._deleting.add(session.id)
        try:
            with anyio.move_on_after(_DELETE_PATIENCE_SECONDS):
                while (lease := session.lease(TURN_LEASE)) is None:
                    session.refresh()
                    cancel_turn(session)  # each time: a waiting prompt may have got in first
                    await anyio.sleep(_LEASE_RETRY_SECONDS)
            self.store.delete(session.info.key)
            erase_hidden(self.store)
        finally:
            self._deleting.discard(session.id)
            if lease is not None:
                lease.release()
        self._forget(session)

    async def watch(self) -> None:
        """Follow other processes' commits, cancels and deaths, for ever."""
        checked_at, trouble = time.monotonic(), ""
        while True:
            while self._store is None:
                await self._opened.wait()
            try:
                touched = await self.store.changed(_OWNER_CHECK_SECONDS)
                due = time.monotonic() - checked_at >= _OWNER_CHECK_SECONDS
                if due:
                    checked_at = time.monotonic()
                for session in list(self._held.values()):
                    moved = bool(trouble) or touched is None or session.info.key in touched
                    self._follow(session, moved, due)
                trouble = ""
            except StoreError as error:
                if trouble != error.message:
                    logger.error("%s", trouble := error.message)
            for session in self._held.values():
                if session.claim is not None and not session.claim.lease.held:
                    session.claim.cancel()  # or a quiet agent would work on, unrecorded
            if trouble:
                await anyio.sleep(_OWNER_CHECK_SECONDS)

    def close(self) -> None:
        for session in self._held.values():
            session.checkpoint()
        self._held.clear()
        if self._store is not None:
            self._store.close()

    def _load(self, info: SessionInfo) -> Session:
        return Session(self.store, info, self.plugins, self._throttle)

    def _fill(self, info: SessionInfo, rows: Iterable[Row]) -> Session:
        self.store.append(info.key, rows)
        session = self._load(info)
        if session.last_seq + 1 == info.inherited:
            with session.write() as log:
                close_all(session, log)
            session.checkpoint()
        return session

    def _follow(self, session: Session, moved: bool, due: bool) -> None:
        try:
            if moved:
                session.refresh()
            if moved and session.claim is not None:
                session.read_info()
                if session.info.cancelled_turn == session.work["turn"]:
                    session.claim.cancel()
            if due:
                _try_repair(session)
                session.checkpoint_if_due()
        except DamagedLog as error:
            session.report(error.message)
        except NoSuchSession:
            self._forget(session)

    def _forget(self, session: Session) -> None:
        if self._let_go(session):
            self.on_deleted(session)

    def _let_go(self, session: Session) -> bool:
        if self._held.get(session.id) is not session:
            return False
        del self._held[session.id]
        self.store.unwatch(session.info.key)
        return True


def _try_repair(session: Session) -> None:
    """A store that cannot be written can still be read."""
    with reading_log(session.id), suppress(StoreError):
        repair(session)


async def turn_lease(session: Session) -> Lease:
    while (lease := session.lease(TURN_LEASE)) is None:
        await anyio.sleep(_LEASE_RETRY_SECONDS)
    return lease


def cancel_turn(session: Session) -> None:
    """Cancel the running turn, whichever process runs it."""
    if session.claim is not None:
        session.claim.cancel()
    elif session.work["turnStart"] is not None:
        session.store.request_cancel(session.info.key, session.work["turn"])
