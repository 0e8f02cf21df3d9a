"""One of the agent's own sessions, attached to a log."""

import logging
from typing import Any

import anyio

from acp_adapter.agent import settings
from acp_adapter.agent.choosing import Choosing
from acp_adapter.agent.editor import Editor
from acp_adapter.agent.link import Link
from acp_adapter.agent.recording import Recording
from acp_adapter.agent.requests import Requests
from acp_adapter.rpc.peer import Call
from acp_adapter.rpc.pipes import Lines
from acp_adapter.session.drafts import Draft
from acp_adapter.session.repair import binding_lease
from acp_adapter.session.session import Session
from acp_adapter.session.writer import Writer
from acp_projections import freeze
from acp_projections.bindings import BINDINGS, Binding
from acp_wire.acp import update_head
from acp_wire.codec import Json, as_object, as_objects, as_text, peek
from acp_wire.jsonrpc import Notification

logger = logging.getLogger(__name__)

# Between turns nothing marks a message's end, so it settles once the agent has been quiet.
_QUIET_SECONDS = 0.5
# Claude and Codex take further words of the user this way, within a turn.
_STEERING = "_session/steering"


def hold_binding(link: Link, session: Session, binding_id: str) -> bool:
    """Keep the binding's lease, or take it. False if another process has it."""
    lease = link.leases.get(binding_id)
    if lease is None or not lease.held:
        if (lease := session.lease(binding_lease(binding_id))) is None:
            return False
        link.leases[binding_id] = lease
    return True


class Attachment:
    def __init__(
        self, link: Link, session: Session, editor: Editor, agent_session: str, binding_id: str
    ) -> None:
        self.link = link
        self.session = session
        self.editor = editor
        self.agent_session = agent_session
        self.binding_id = binding_id
        self.recording = Recording(session, binding_id, self.hold)
        self.choosing = Choosing(self)
        self.requests = Requests(session, self.recording, editor)
        self.replaying = False
        """The agent is telling us what the log already holds."""
        self.may_replay = False
        """It was loaded and not yet prompted, and some agents replay after their reply."""
        self.is_bound = False
        self.closed = False
        self._quiet_at: float | None = None
        self._update_head = update_head(agent_session)

    @property
    def binding(self) -> Binding | None:
        binding: Binding | None = self.session.fold.state(BINDINGS.key).get(self.binding_id)
        return binding

    def hold(self) -> bool:
        return hold_binding(self.link, self.session, self.binding_id)

    async def request(self, method: str, params: Json, on_behalf_of: Call | None = None) -> Any:
        params = {**params, "sessionId": self.agent_session}
        result = await self.link.request(method, params, on_behalf_of)
        if method == _STEERING and (blocks := as_objects(params.get("prompt"))):
            self._log_typed(self.recording.recorder.interject(blocks))
        if as_object(result).get("sessionId") == self.agent_session:
            return {**result, "sessionId": self.session.id}
        return result

    def notify(self, method: str, params: Json) -> None:
        self.link.peer.notify(method, {**params, "sessionId": self.agent_session})

    def take_chunks(self, lines: Lines) -> int:
        """For the usual token: a line spelled as the SDKs do is spliced, and not encoded again."""
        head, add_chunk = self._update_head, self.recording.add_chunk
        for taken, line in enumerate(lines):
            if not (isinstance(line, bytes) and line.startswith(head) and line.endswith(b"}}")):
                return taken
            update = peek(encoded := line[len(head) : -2])
            if not (isinstance(update, dict) and add_chunk(update, encoded)):
                return taken
        return len(lines)

    def on_notification(self, notification: Notification) -> None:
        method, params = notification
        update = params.get("update")
        if method != "session/update":
            self.flush()
            self.editor.notify(method, params)
        elif not isinstance(update, dict):
            logger.warning("The agent sent a session/update with no update. It was dropped.")
        elif len(params) > 2 or not self.recording.add_chunk(update):
            others = {k: v for k, v in params.items() if k not in ("sessionId", "update")}
            self._take(update, others)

    async def answer(self, call: Call) -> Any:
        return await self.requests.answer(call)

    async def ready(self) -> None:
        await self.editor.ready()

    def flush(self) -> None:
        self.recording.flush()

    def rest(self) -> None:
        if not self.recording.recorder.in_turn:
            self.recording.add(self.recording.recorder.rest())
            self.flush()

    def close(self) -> None:
        """Hear no more of it. A running turn closes what it has open by itself."""
        self.closed = True
        if self.link.sessions.get(self.agent_session) is self:
            del self.link.sessions[self.agent_session]
        if not self.recording.recorder.in_turn:
            self.recording.add(self.recording.recorder.end())
            self.flush()
            self.requests.withdraw()
        if not self.is_bound and (lease := self.link.leases.pop(self.binding_id, None)):
            lease.release()

    def _log_typed(self, drafts: list[Draft]) -> None:
        def add(log: Writer) -> None:
            for draft in drafts:
                log.add(*draft, muted=True)

        self.recording.then(add)
        self.flush()

    def _take(self, update: Json, other_params: Json) -> None:
        kind = as_text(update.get("sessionUpdate"))
        if kind == "user_message_chunk" and self.may_replay:
            self.replaying = True
        if kind == "available_commands_update":
            self.flush()
            self.editor.offer_commands(update)
        elif self.replaying:
            if kind in settings.UPDATES:
                self.choosing.settings.take_update(update)
        else:
            if self.session.last_seq < 0:
                self.editor.show_unlogged(update, other_params)
            else:
                self._record(kind, update, other_params)
            if kind in settings.UPDATES:
                self.choosing.follow(update)

    def _record(self, kind: str, update: Json, other_params: Json) -> None:
        self.recording.follow_repair()
        recorder = self.recording.recorder
        self.recording.add(recorder.take(update, other_params))
        self.recording.then(lambda log: self._draw_conclusions(log, kind, update))
        if not recorder.in_turn:
            if self._quiet_at is None:
                self.link.tasks.start_soon(self._rest_when_quiet)
            self._quiet_at = anyio.current_time() + _QUIET_SECONDS

    def _draw_conclusions(self, log: Writer, kind: str, update: Json) -> None:
        if kind == "compaction_update" and update.get("status") == "completed":
            log.add("agent/compacted", {"binding": self.binding_id})
        plugins, first = self.session.plugins, log.last_seq + 1
        for hooked_kind, hook in plugins.update_hooks:
            if hooked_kind == kind:
                log.run_hook(hook, freeze(update))
        if plugins.is_mirrored(kind):
            log.muted.update(range(first, log.last_seq + 1))

    async def _rest_when_quiet(self) -> None:
        while self._quiet_at is not None and anyio.current_time() < self._quiet_at:
            await anyio.sleep_until(self._quiet_at)
        self._quiet_at = None
        self.rest()
