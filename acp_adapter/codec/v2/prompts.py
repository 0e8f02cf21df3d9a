"""In version 2 a prompt's reply only says that it was inserted. The next `idle` ends its turn."""

from dataclasses import dataclass
from typing import Any

from acp_adapter.codec.v1 import OnOutcome
from acp_adapter.codec.v2.members import Reader, without
from acp_wire.codec import Json, as_object, as_text
from acp_wire.errors import INTERNAL_ERROR, RpcError

_STOP_REASONS = ("end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled")


@dataclass(eq=False)
class _Prompt:
    message_id: str
    on_end: OnOutcome | None
    is_inserted: bool = False


class Prompts:
    def __init__(self, reader: Reader) -> None:
        self.message_ids: dict[str, str] = {}
        """By the agent's id of a prompt, the log's."""
        self.has_work = False
        self._reader = reader
        self._unanswered: list[_Prompt] = []
        self._turn: _Prompt | None = None
        self._is_working = False
        self._last_reason: object = None

    def await_turn(self, message_id: str, on_end: OnOutcome) -> OnOutcome:
        prompt = self._turn = _Prompt(message_id, on_end)

        def on_reply(outcome: Any) -> None:
            if isinstance(outcome, RpcError) or "stopReason" in as_object(outcome):
                self._end(prompt, outcome)

        return self._await_reply(prompt, on_reply)

    def await_insertion(self, message_id: str, on_reply: OnOutcome) -> OnOutcome:
        return self._await_reply(_Prompt(message_id, None), on_reply)

    def is_echo(self, update: Json) -> bool:
        """Whether a message of the user is one of our prompts. It may precede the reply."""
        id = as_text(update.get("messageId"))
        waiting = next((prompt for prompt in self._unanswered if not prompt.is_inserted), None)
        if id not in self.message_ids and waiting is not None:
            self.message_ids[id], waiting.is_inserted = waiting.message_id, True
        return id in self.message_ids

    def take_state(self, update: Json) -> None:
        self.has_work = update.get("state") != "idle" or bool(update.get("background"))
        if (state := update.get("state")) != "idle":
            self._is_working |= state != "unknown"
            return
        reason = update.get("stopReason")
        # Work that is cut off may never have been reported as running.
        is_cut_off = reason in ("cancelled", "error") and reason != self._last_reason
        has_ended = self._is_working or is_cut_off
        self._is_working, self._last_reason = False, reason
        if has_ended and self._turn is not None and self._turn.is_inserted:
            self._end(self._turn, self._outcome(update))

    def _await_reply(self, prompt: _Prompt, on_reply: OnOutcome) -> OnOutcome:
        def take(outcome: Any) -> None:
            self._unanswered.remove(prompt)
            if id := as_text(as_object(outcome).get("messageId")):
                self.message_ids[id] = prompt.message_id
            prompt.is_inserted = True
            on_reply(outcome)

        self._unanswered.append(prompt)
        return take

    def _end(self, prompt: _Prompt, outcome: Json | RpcError) -> None:
        if prompt is self._turn and prompt.on_end is not None:
            self._turn = None
            prompt.on_end(outcome)

    def _outcome(self, idle: Json) -> Json | RpcError:
        reason = as_text(idle.get("stopReason")) or "end_turn"
        if reason in _STOP_REASONS or (reason != "error" and self._reader.unknown_values):
            return {**without(idle, "sessionUpdate", "state", "background"), "stopReason": reason}
        error = as_object(idle.get("error"))
        code, message = error.get("code"), as_text(error.get("message"))
        return RpcError(
            code if type(code) is int else INTERNAL_ERROR,
            message or f"The agent stopped with the reason {reason!r:.80}.",
            without(error, "code", "message"),
        )
