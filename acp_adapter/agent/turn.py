"""One turn, from waiting for its lease to its `turn/end`."""

import logging
from dataclasses import dataclass, field
from typing import NamedTuple

import anyio

from acp_adapter.agent.attachment import Attachment
from acp_adapter.agent.briefing import brief, slash_command
from acp_adapter.agent.continuity import Continuity
from acp_adapter.agent.link import Link
from acp_adapter.agent.process import AgentFailure
from acp_adapter.agent.turn_hooks import run_turn_hooks
from acp_adapter.rpc.peer import Call
from acp_adapter.session.drafts import notice, user_message
from acp_adapter.session.repair import close_turn
from acp_adapter.session.replacing import replacement
from acp_adapter.session.session import Claim, Session
from acp_adapter.session.sessions import turn_lease
from acp_adapter.store.base import Lease
from acp_projections.messages import message_text
from acp_wire.acp import content_text
from acp_wire.codec import Json, as_object, as_text, repair_surrogates
from acp_wire.errors import INTERNAL_ERROR, REQUEST_CANCELLED, RpcError

logger = logging.getLogger(__name__)

CANCEL_SECONDS = 5
CANCELLED: Json = {"stopReason": "cancelled"}

_REASONS: dict[str, Json] = {
    "cancelled": {"kind": "aborted", "reason": {"kind": "user"}},
    "max_tokens": {"kind": "max-tokens"},
    "max_turn_requests": {"kind": "max-tokens"},
    "refusal": {"kind": "blocked"},
}
# After these, agents that send no compaction update have lost the runtime context all the same.
_COMPACTING_COMMANDS = ("compact", "compress")
_CLEARED = "Cleared: no agent gets the earlier messages again. History keeps them."
_NO_AGENT = "No agent is named, so nobody answers. Start the adapter as `acp-adapter -- AGENT`."


@dataclass
class Prompt:
    blocks: list[Json]
    source: Json = field(default_factory=lambda: {"kind": "user"})
    call: Call | None = None
    """The editor's `session/prompt`, whose other params the agent gets too."""


class Ending(NamedTuple):
    result: Json
    text: str = ""
    seq: int = -1


class Turn:
    def __init__(
        self, session: Session, continuity: Continuity | None, prompt: Prompt, budget: int
    ) -> None:
        self._session = session
        self._continuity = continuity
        self._prompt = prompt
        self._budget = budget
        self._scope = anyio.CancelScope()
        self._cancelled = False
        self._over = anyio.Event()
        self._prompted: Attachment | None = None
        self._command = slash_command(prompt.blocks)

    def cancel(self, other_params: Json | None = None) -> None:
        """With `other_params` the editor has cancelled, and will answer its open questions."""
        if self._cancelled:
            return
        self._cancelled = True
        if self._prompted is None:
            self._scope.cancel()
        elif self._prompted.link.alive:
            self._prompted.notify("session/cancel", other_params or {})
            self._prompted.requests.withdraw(after_seconds=0 if other_params is None else 1)
            self._prompted.link.tasks.start_soon(self._stop_agent_if_deaf, self._prompted.link)

    async def run(self, queue: anyio.Lock) -> Ending:
        """With nothing to wait for, the prompt is logged before this first yields."""
        if self._prompt.call is not None:
            self._prompt.call.on_withdraw = lambda _: self.cancel()
        with self._scope:
            async with queue:
                lease = await turn_lease(self._session)
                try:
                    return await self._run_claimed(self._begin(lease))
                finally:
                    self._session.claim = None
                    lease.release()
        return Ending(CANCELLED)

    def _begin(self, lease: Lease) -> Claim:
        session, prompt = self._session, self._prompt
        if self._continuity is not None and self._continuity.current is not None:
            self._continuity.current.rest()
        with session.write() as log:
            close_turn(session, log)
            start = log.add("turn/start", {"turn": session.work["turn"] + 1})
            log.add(*user_message(prompt.blocks, prompt.source), muted=prompt.call is not None)
        session.claim = Claim(lease, start, self.cancel)
        return session.claim

    async def _run_claimed(self, claim: Claim) -> Ending:
        outcome: Json | RpcError = RpcError(INTERNAL_ERROR, "The adapter failed in this turn.")
        answered = False
        try:
            outcome, answered = await self._converse(claim), True
        except RpcError as error:
            withdrawn = error.code == REQUEST_CANCELLED
            outcome = CANCELLED if self._cancelled or withdrawn else error
            if self._prompted is not None and isinstance(error, AgentFailure):
                await self._prompted.link.gone.wait()  # the next turn must not overlap its work
        except anyio.get_cancelled_exc_class():
            outcome = CANCELLED
            raise
        finally:
            self._over.set()
            ending = self._end(claim, outcome, answered)
        if isinstance(outcome, RpcError):
            raise outcome
        return ending

    async def _converse(self, claim: Claim) -> Json:
        session, call = self._session, self._prompt.call
        if self._continuity is None:
            await run_turn_hooks(session, claim, None)
            with session.write(claim=claim) as log:
                log.add(*notice(_NO_AGENT))
            return {"stopReason": "end_turn"}
        async with self._continuity.attached() as attachment:
            await attachment.choosing.restore()
            await run_turn_hooks(session, claim, attachment)
            with session.write(claim=claim) as log:
                self._continuity.bind(attachment, log)
                # Agents differ on which block they read a command from, so a command goes alone.
                ahead = [] if self._command else brief(attachment, log, claim.start, self._budget)
        self._hand_to(attachment, claim)
        blocks = [*ahead, *self._prompt.blocks]
        params = {**as_object(call.params if call else None), "prompt": blocks}
        return as_object(await attachment.request("session/prompt", params))

    def _hand_to(self, attachment: Attachment, claim: Claim) -> None:
        agent = attachment.choosing.view()
        attachment.is_bound, attachment.replaying, attachment.may_replay = True, False, False
        attachment.recording.begin(claim, self._session.work["turn"])
        source = {"kind": "model", "provider": agent.name, "model": agent.model}
        attachment.recording.recorder.source = source
        self._prompted = attachment

    async def _stop_agent_if_deaf(self, link: Link) -> None:
        with anyio.move_on_after(CANCEL_SECONDS):
            await self._over.wait()
            return
        link.abandon(AgentFailure("The agent ignored a cancel, so it was stopped."))

    def _end(self, claim: Claim, outcome: Json | RpcError, answered: bool) -> Ending:
        attachment = self._prompted
        try:
            if attachment is not None:
                attachment.flush()
                if attachment.recording.failure is not None:
                    raise attachment.recording.failure
            return self._log_end(claim, outcome, answered)
        except RpcError as failure:
            self._close_from_log(claim, failure)
            raise
        finally:
            if attachment is not None:
                attachment.requests.withdraw()
                attachment.recording.end()

    def _log_end(self, claim: Claim, outcome: Json | RpcError, answered: bool) -> Ending:
        session, attachment, reason = self._session, self._prompted, self._reason(outcome)
        data, said = {"turn": session.work["turn"], "reason": reason}, None
        with session.write(durable=True, claim=claim) as log:
            if attachment is not None:
                recorder, binding = attachment.recording.recorder, attachment.binding_id
                log.add_drafts(recorder.end(interrupted=reason["kind"] in ("aborted", "error")))
                said = recorder.last_message
                if self._command in _COMPACTING_COMMANDS:
                    log.add("agent/compacted", {"binding": binding})
                # An agent that was killed may not have saved the turn: in doubt, it goes again.
                if answered or (recorder.has_output and attachment.link.alive):
                    told = {"from": claim.start, "handedOver": self._command is None}
                    data["delivered"] = {"binding": binding, **told}
            # This window's editor learns of an error from the prompt's reply.
            seq = log.add("turn/end", data, muted=True)
        if self._is_clear() and reason["kind"] == "completed":
            # What was cleared must reach no later agent, and Claude would resume from before it.
            with session.write(durable=True) as log:
                log.add(*replacement(session, "", through=seq))
                if "commandId" not in self._prompt.source:  # the agent may not know the command
                    log.add(*notice(_CLEARED))
        session.checkpoint()
        text = repair_surrogates(message_text(said, reasoning=False)) if said else ""
        return Ending(outcome if isinstance(outcome, dict) else {}, text, seq)

    def _is_clear(self) -> bool:
        """Unless the agent lists the command, `/clear the cache` is a request like any other."""
        is_bare = len(content_text(self._prompt.blocks).split()) == 1
        return self._command == "clear" and (is_bare or "commandId" in self._prompt.source)

    def _close_from_log(self, claim: Claim, failure: RpcError) -> None:
        """If this fails too, the lease is let go, and whoever can write closes the turn."""
        try:
            with self._session.write(durable=True, claim=claim) as log:
                close_turn(self._session, log, self._reason(failure))
        except RpcError as error:
            logger.error("The turn stays open until the store can be written. %s", error)

    def _reason(self, outcome: Json | RpcError) -> Json:
        if isinstance(outcome, dict):
            return _REASONS.get(as_text(outcome.get("stopReason")), {"kind": "completed"})
        message = self._continuity.agent.for_log(outcome) if self._continuity else outcome.message
        return {"kind": "error", "error": {"message": message, "code": str(outcome.code)}}
