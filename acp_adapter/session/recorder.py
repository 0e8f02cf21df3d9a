"""ACP updates in, events out. One recorder serves one of the agent's sessions, and does no I/O."""

from acp_adapter.session.drafts import Draft, new_id, user_message
from acp_adapter.session.open_message import BLOCK_TYPES, OpenMessage
from acp_adapter.session.tool_call import ToolCall, result_blocks
from acp_projections.events import STREAM
from acp_wire.acp import text_block
from acp_wire.codec import Json, as_text, dumps_well_formed

TOOL_UPDATES = ("tool_call", "tool_call_update")
CANCELLED: Json = {"outcome": "cancelled"}
OUTCOME_UNKNOWN = {"name": "ToolOutcomeUnknownError", "code": "TOOL_OUTCOME_UNKNOWN"}

_NO_RESULT = "The turn ended before this call gave a result. It may or may not have run."
_REMEMBERED = 64  # finished calls and terminals, for updates that come late


class Recorder:
    """Between turns, each event is marked with the binding, so that it joins no other's turn.

    What is unsettled then is framed as an aside, which can be repaired as a turn can.
    """

    def __init__(self, binding: str = "") -> None:
        self.in_turn = self.in_aside = False
        self.turn = 0
        self.step = 1
        self.source: Json = {"kind": "model", "provider": "unknown", "model": "unknown"}
        self.message = OpenMessage()
        self.calls: dict[str, ToolCall] = {}
        self.asks: dict[str, Json] = {}
        self.last_message: Json | None = None
        self.has_output = False
        """Whether the turn has brought a message or a tool call."""
        self._binding = binding
        self._finished: dict[str, ToolCall] = {}
        self._amended: dict[str, ToolCall] = {}
        self._terminals: dict[str, str] = {}
        self._after_result = False

    def begin(self, turn: int) -> list[Draft]:
        drafts = self.rest()
        self.in_turn, self.turn, self.step, self._after_result = True, turn, 1, False
        drafts = self._framed(drafts)
        drafts += [draft for call in self.calls.values() for draft in self._opening(call)]
        self.last_message, self.has_output = None, False
        return drafts

    def take(self, update: Json, other_params: Json | None = None) -> list[Draft]:
        """The update as it came, after the message that it settles and before its own events."""
        data = {"update": update, "params": other_params} if other_params else {"update": update}
        drafts, kind = [self._draft(STREAM, data)], as_text(update.get("sessionUpdate"))
        if kind in BLOCK_TYPES and not self.message.absorb(update):
            drafts = self._settle() + drafts
            self.message.absorb(update)
        elif kind in TOOL_UPDATES and (id := as_text(update.get("toolCallId"))):
            if kind == "tool_call_update" and id in self._finished:
                drafts += self._amend(self._finished[id], update)
            else:
                drafts = self._patch(id, update, drafts)
        return self._framed(drafts)

    def interject(self, blocks: list[Json]) -> list[Draft]:
        """The user's words that reached the agent by another way than a prompt."""
        said = user_message(blocks, {"kind": "user"})
        return self._framed([*self._settle(), self._draft(*said)])

    def ask(self, id: str, tool_call: Json, options: list[Json]) -> list[Draft]:
        """A request often tells less of its call than the updates did, so it only fills gaps."""
        drafts = []
        call_id = as_text(tool_call.get("toolCallId"))
        if call := self.calls.get(call_id):
            call.merge({key: value for key, value in tool_call.items() if not call.fields.get(key)})
        else:
            drafts = self._settle()
        self.asks[id] = self._mark
        asked = {"id": id, "toolCall": tool_call, "options": options}
        return self._framed([*drafts, self._draft("permission/asked", asked)])

    def decide(self, id: str, outcome: Json, by: str) -> list[Draft]:
        if id not in self.asks:
            return []
        decided = {"id": id, "outcome": outcome, "by": by, **self.asks.pop(id)}
        return self._framed([Draft("permission/decided", decided)])

    def kind_of(self, tool_call: Json) -> str:
        """deepagents asks under an id of its own, so its call is found by the input."""
        known = self.calls.get(as_text(tool_call.get("toolCallId")))
        given = tool_call.get("rawInput")
        alike = [known] if known else self._calls_with_input(given)
        kinds = {as_text(call.fields.get("kind")) for call in alike}
        return as_text(tool_call.get("kind")) or (len(kinds) == 1 and kinds.pop()) or "other"

    def terminal_output(self, terminal_id: str, output: str) -> list[Draft]:
        self._terminals.pop(terminal_id, None)
        self._terminals[terminal_id] = output
        _forget_oldest(self._terminals)
        for call in self.calls.values():
            call.take_outputs(self._terminals)
        late = [call for call in self._finished.values() if terminal_id in call.terminal_ids()]
        return [draft for call in late for draft in self._amend(call, {})]

    def rest(self, interrupted: bool = False) -> list[Draft]:
        """Settle all that can be, leaving the calls open."""
        amended, self._amended = self._amended, {}
        return self._framed([*self._settle(interrupted), *map(self._amendment, amended.values())])

    def end(self, interrupted: bool = False) -> list[Draft]:
        """Close all that is open: the turn is over, or the agent's session is."""
        drafts = self.rest(interrupted)
        for id in list(self.asks):
            drafts += self.decide(id, CANCELLED, "adapter")
        for call in list(self.calls.values()):
            drafts += self._finish(call)
        self.in_turn = False
        return self._framed(drafts)

    def _framed(self, drafts: list[Draft]) -> list[Draft]:
        # A turn takes over the open calls, but a question keeps its mark until it is decided.
        is_busy = not self.in_turn and bool(self.message.has_content or self.calls)
        is_open = is_busy or any(self.asks.values())
        if is_open == self.in_aside:
            return drafts
        self.in_aside, mark = is_open, {"betweenTurns": self._binding}
        return (
            [Draft("aside/start", mark), *drafts]
            if is_open
            else [*drafts, Draft("aside/end", mark)]
        )

    @property
    def _mark(self) -> Json:
        return {} if self.in_turn else {"betweenTurns": self._binding}

    def _draft(self, type: str, data: Json, surface_op: str | None = None) -> Draft:
        return Draft(type, data | self._mark, surface_op)

    def _in_step(self, type: str, data: Json, surface_op: str | None = None) -> Draft:
        self.has_output = True
        return self._draft(type, {"turn": self.turn, "step": self.step, **data}, surface_op)

    def _next_step(self) -> None:
        if self._after_result:
            self.step, self._after_result = self.step + 1, False

    def _calls_with_input(self, raw_input: object) -> list[ToolCall]:
        return [
            c for c in self.calls.values() if raw_input and c.fields.get("rawInput") == raw_input
        ]

    def _settle(self, interrupted: bool = False) -> list[Draft]:
        message, self.message = self.message, OpenMessage()
        if not (content := message.content()):
            return []
        self._next_step()
        id = message.id or new_id()
        self.last_message = {"id": id, "role": "assistant", "content": content}
        data: Json = {"message": {**self.last_message, "source": self.source}}
        if interrupted:
            data["interrupted"] = True
        return [self._in_step("assistant/message", data, "append")]

    def _patch(self, id: str, patch: Json, raw: list[Draft]) -> list[Draft]:
        is_new = id not in self.calls
        call = self.calls.setdefault(id, ToolCall(id))
        self._finished.pop(id, None)
        call.merge(patch)
        call.take_outputs(self._terminals)
        drafts = [*(self._settle() if is_new or call.finished else ()), *raw]
        if call.finished:
            return [*drafts, *self._finish(call)]
        # Between turns a call is logged with its result, so that no turn's edge parts them.
        return [*drafts, *self._opening(call)] if self.in_turn else drafts

    def _opening(self, call: ToolCall) -> list[Draft]:
        if call.logged:
            return []
        call.logged = True
        self._next_step()
        merged = call.merged()
        data = {
            "callId": call.id,
            "name": as_text(merged.get("name")) or as_text(merged["title"]),
            "arguments": dumps_well_formed(merged.get("rawInput", {})).decode(),
            "toolCall": merged,
        }
        return [self._in_step("tool/call", data)]

    def _finish(self, call: ToolCall) -> list[Draft]:
        opening, data = self._opening(call), {}
        blocks = result_blocks(call.merged())
        if not call.finished:
            call.merge({"status": "failed"})
            blocks.append(text_block(_NO_RESULT))
            data["error"] = OUTCOME_UNKNOWN
        failed = call.fields["status"] == "failed"
        result = {"type": "tool-result", "toolCallId": call.id, "content": blocks}
        message = {
            "id": new_id(),
            "role": "user",
            "content": [{**result, "isError": failed}],
            "source": {"kind": "tool", "callId": call.id},
        }
        del self.calls[call.id]
        self._finished[call.id], self._after_result = call, True
        _forget_oldest(self._finished)
        settled = {"message": message, **data, **_described(call)}
        return [*opening, self._in_step("tool/result", settled, "append")]

    def _amend(self, call: ToolCall, patch: Json) -> list[Draft]:
        if patch.keys() == {"sessionUpdate", "toolCallId", "_meta"}:
            call.merge(patch)
            self._amended[call.id] = call  # output may stream on for long: one event will do
            return []
        before = call.merged()
        call.merge(patch)
        call.take_outputs(self._terminals)
        return [self._amendment(call)] if call.merged() != before else []

    def _amendment(self, call: ToolCall) -> Draft:
        return self._draft("tool/amend", {"callId": call.id, **_described(call)})


def _described(call: ToolCall) -> Json:
    data: Json = {"toolCall": call.merged()}
    return {**data, "terminalOutput": True} if call.has_terminal_output else data


def _forget_oldest(remembered: dict[str, str] | dict[str, ToolCall]) -> None:
    if len(remembered) > _REMEMBERED:
        del remembered[next(iter(remembered))]
