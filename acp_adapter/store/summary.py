"""What a stretch of a log changes in the index of sessions."""

from dataclasses import dataclass, field

from acp_adapter.store.rows import Row
from acp_adapter.store.text import storable
from acp_projections.events import STREAM
from acp_wire.codec import as_object, as_text, loads_trusted

IDLE = -1
"""The count of open permission requests while no turn runs."""

SUMMED_TYPES = frozenset(
    {
        "agent/bind",
        "command/run",
        "permission/asked",
        "permission/decided",
        "request/context",
        "session/title",
        "turn/end",
        "turn/start",
    }
)
_LONGEST_TEXT = 1000


@dataclass
class Summary:
    updated: int | None = None
    """None if all its rows are of the stream, which leaves the index alone."""
    listed: int = 0
    title: str | None = None
    agent: str | None = None
    bindings: list[tuple[str, str, str]] = field(default_factory=list)
    """The agent's own session id, the agent and the machine."""
    questions: int | None = None
    """The open permission requests, if a turn began or ended. Otherwise see `question_steps`."""
    question_steps: list[int] = field(default_factory=list)

    def add(self, row: Row) -> None:
        if row.type == STREAM:
            return
        self.updated = row.time if self.updated is None else max(self.updated, row.time)
        if row.type not in SUMMED_TYPES:
            return
        self.listed |= row.type in ("turn/start", "command/run")
        if row.type in ("turn/start", "turn/end"):
            self.questions, self.question_steps = 0 if row.type == "turn/start" else IDLE, []
            return
        data = as_object(as_object(loads_trusted(row.body)).get("data"))

        def text(name: str) -> str:
            return storable(as_text(data.get(name))[:_LONGEST_TEXT])

        match row.type:
            case "session/title":
                self.title = text("title")
            case "request/context":
                self.agent = text("entry") or text("provider") or self.agent
            case "agent/bind":
                self.bindings.append((text("agentSession"), text("agent"), text("machine")))
            case "permission/asked" | "permission/decided" if "betweenTurns" not in data:
                self._count_question(1 if row.type == "permission/asked" else -1)

    def _count_question(self, step: int) -> None:
        if self.questions is None:
            self.question_steps.append(step)
        elif self.questions != IDLE:
            self.questions = max(0, self.questions + step)
