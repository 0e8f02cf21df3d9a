"""The steps that run a script of their own in a child session."""

import re
import threading

from acp_conformance.agent.channel import Json, RpcError
from acp_conformance.agent.script import TEXT, WORD, Step, parse, run, step
from acp_conformance.agent.steps import open_call, update_call
from acp_conformance.agent.transcripts import fresh_id
from acp_conformance.agent.turn import WITHDRAWN, Turn, text_block


class Subagent(Turn):
    """A tool call of its parent. It has a session of its own if the client takes subagents."""

    def __init__(self, parent: Turn, title: str, task: str) -> None:
        super().__init__(parent.channel, parent.session, request_id=object())
        self._parent = parent
        self._is_session = parent.session.client.subagents
        self.session_id = fresh_id("subagent") if self._is_session else parent.session_id
        parent.subagents.append(self)
        content = []
        if self._is_session:
            self._announce(title=title, capabilities={"cancel": {}}, state={"state": "running"})
            self.update(
                "session_message",
                messageId=fresh_id("message"),
                senderSessionId=parent.session_id,
                recipientSessionId=self.session_id,
                content=[text_block(task)],
            )
            content = [{"type": "session", "sessionId": self.session_id}]
        self._call_id = open_call(parent, "other", title, status="in_progress", content=content)

    def answer(self, outcome: Json | RpcError) -> None:
        if self.answered:
            return
        self.answered = True
        if outcome is WITHDRAWN:
            outcome = {"stopReason": "cancelled"}
        elif isinstance(outcome, RpcError):
            error = {"code": outcome.code, "message": str(outcome)}
            outcome = {"stopReason": "error", "error": error}
        if self._is_session:
            self._announce(state={"state": "idle", **outcome})
        status = "completed" if outcome["stopReason"] == "end_turn" else "failed"
        update_call(self._parent, self._call_id, status)

    def _announce(self, **fields: object) -> None:
        self._parent.update("subagent_update", sessionId=self.session_id, **fields)


def parse_task(task: str) -> list[Step]:
    """Steps are separated by semicolons. A nested subagent takes the rest of the line."""
    own, *nested = re.split(r"(?:^|;) *(?=(?:start-)?subagent )", task, maxsplit=1)
    return parse("\n".join([*own.split(";"), *nested]))


@step("subagent", WORD + TEXT)
def subagent(turn: Turn, title: str, task: str) -> None:
    run(Subagent(turn, title, task), parse_task(task))


@step("start-subagent", WORD + TEXT)
def start_subagent(turn: Turn, title: str, task: str) -> None:
    child = Subagent(turn, title, task)
    threading.Thread(target=run, args=(child, parse_task(task)), daemon=True).start()
