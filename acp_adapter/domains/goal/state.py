"""A goal's shape, its fold, and the changes that each phase allows."""

import time
from typing import Annotated, Any, Literal, NotRequired, cast
from uuid import uuid4

from annotated_types import Interval
from typing_extensions import TypedDict

from acp_adapter.plugin import Conflict, InvalidParams, Invocation, fits
from acp_projections import Event, EventType, Unit, replaced

DEFAULT_ROUNDS = 256

Phase = Literal["active", "paused", "blocked", "complete"]
Rounds = Annotated[int, Interval(ge=1, le=2**53 - 1)]


class GoalRef(TypedDict):
    id: str
    revision: int


class BlockedReason(TypedDict):
    code: str
    message: str


class Goal(GoalRef):
    objective: str
    phase: Phase
    maxGoalRounds: Rounds
    blockedReason: NotRequired[BlockedReason]


class GoalValue(TypedDict):
    goal: Goal
    roundsStarted: int
    createdAt: int
    updatedAt: int


class GoalChangeData(TypedDict):
    """With the members of `GoalValue`, or for the operation `clear` with the last two."""

    kind: Literal["goal/change"]
    version: int
    operation: str
    goal: NotRequired[Goal]
    roundsStarted: NotRequired[int]
    createdAt: NotRequired[int]
    updatedAt: NotRequired[int]
    cleared: NotRequired[GoalRef]
    clearedAt: NotRequired[int]


CHANGE = EventType("goal/change", GoalChangeData)

# For each operation: the phases that allow it, and the phase after it if that is another.
TRANSITIONS: dict[str, tuple[tuple[Phase, ...], Phase | None]] = {
    "edit": (("active", "paused", "blocked", "complete"), None),
    "pause": (("active",), "paused"),
    "resume": (("paused", "blocked"), "active"),
    "complete": (("active", "paused", "blocked"), "complete"),
    "block": (("active",), "blocked"),
    "round": (("active",), None),
}


def apply(state: GoalValue | None, event: Event) -> Any:
    data = CHANGE.data(event)
    if data.get("operation") == "clear":
        return None
    value: Any = {key: data.get(key) for key in GoalValue.__annotations__}
    return replaced(state, value) if fits(GoalValue, value) else state


GOAL: Unit[Any] = Unit(
    key="goal",
    schema=GoalValue | None,
    state_version=1,
    events={CHANGE.name},
    init=lambda: None,
    apply=apply,
    view=lambda state: state,
)


def objective_of(text: str) -> str:
    if not text.strip():
        raise InvalidParams("Invalid params: objective: say what the goal is.")
    return text.strip()


def current(call: Invocation, ref: GoalRef | None) -> GoalValue:
    """The goal, if `ref` is its newest revision. A command acts on whichever that is."""
    value: GoalValue | None = call.value("goal")
    if value is None:
        raise Conflict("There is no goal. Set one with /goal OBJECTIVE or goal.create.")
    if ref is not None and ref != _ref(value["goal"]):
        raise Conflict("The goal has changed since that ref. Read the goal projection again.")
    return value


async def create(call: Invocation, objective: str, max_rounds: int | None = None) -> GoalRef:
    objective, before = objective_of(objective), call.value("goal")
    if before is not None and before["goal"]["phase"] != "complete":
        raise Conflict("There is a goal already. Edit, complete or clear it first.")
    rounds, now = max_rounds or DEFAULT_ROUNDS, _now()
    goal = Goal(
        id=f"goal-{uuid4()}", revision=1, objective=objective, phase="active", maxGoalRounds=rounds
    )
    value = GoalValue(goal=goal, roundsStarted=0, createdAt=now, updatedAt=now)
    await call.append(CHANGE.name, _change("create", value))
    return _ref(goal)


async def change(call: Invocation, operation: str, ref: GoalRef | None, **fields: Any) -> GoalRef:
    value = current(call, ref)
    before, (allowed, phase) = value["goal"], TRANSITIONS[operation]
    if before["phase"] not in allowed:
        raise Conflict(
            f"The goal is {before['phase']}, and {operation} needs it {' or '.join(allowed)}."
        )
    if operation in ("resume", "round") and value["roundsStarted"] >= before["maxGoalRounds"]:
        raise Conflict("The goal has used all its rounds. Raise maxGoalRounds with goal.edit.")
    goal: Any = {**before, "revision": before["revision"] + 1, "phase": phase or before["phase"]}
    if goal["phase"] != "blocked":
        goal.pop("blockedReason", None)
    rounds, now = value["roundsStarted"] + (operation == "round"), max(_now(), value["updatedAt"])
    value = {**value, "goal": goal | fields, "roundsStarted": rounds, "updatedAt": now}
    await call.append(CHANGE.name, _change(operation, value))
    return _ref(goal)


async def clear(call: Invocation, ref: GoalRef | None) -> None:
    value = current(call, ref)
    data = GoalChangeData(kind="goal/change", version=1, operation="clear")
    data["cleared"] = GoalRef(id=value["goal"]["id"], revision=value["goal"]["revision"] + 1)
    data["clearedAt"] = max(_now(), value["updatedAt"])
    await call.append(CHANGE.name, data)


def _change(operation: str, value: GoalValue) -> GoalChangeData:
    data = {"kind": CHANGE.name, "version": 1, "operation": operation, **value}
    return cast(GoalChangeData, data)


def _ref(goal: Goal) -> GoalRef:
    return GoalRef(id=goal["id"], revision=goal["revision"])


def _now() -> int:
    return time.time_ns() // 1_000_000
