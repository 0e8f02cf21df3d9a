"""The todo list: the last one written. A new turn does not clear it."""

from dataclasses import replace
from typing import Literal, NotRequired, get_args

from typing_extensions import TypedDict

from acp_adapter.plugin import (
    Empty,
    Host,
    Json,
    Log,
    SessionView,
    as_objects,
    as_text,
    last_value,
)
from acp_projections import EventType

Status = Literal["pending", "in_progress", "completed"]
Priority = Literal["high", "medium", "low"]


class Todo(TypedDict):
    content: str
    status: Status
    priority: NotRequired[Priority]


class TodoData(TypedDict):
    todos: list[Todo]
    planId: NotRequired[str]


WRITE = EventType("todo/write", TodoData)
UNSET = EventType("adapter/todo/unset", Empty)
_WRITTEN = last_value("todos", list[Todo], WRITE.name, lambda data: data.get("todos"))
TODOS = replace(
    _WRITTEN,
    events={WRITE.name, UNSET.name},
    apply=lambda state, event: None if event.type == UNSET.name else _WRITTEN.apply(state, event),
)
PLAN_ID = last_value(
    "@todoPlan", str, WRITE.name, lambda data: data.get("planId", ""), served=False
)


def from_entry(entry: Json) -> Todo:
    status: Status = entry["status"] if entry.get("status") in get_args(Status) else "pending"
    todo = Todo(content=as_text(entry.get("content")), status=status)
    has_priority = entry.get("priority") in get_args(Priority)
    return {**todo, "priority": entry["priority"]} if has_priority else todo


def from_plan(log: Log, update: Json) -> None:
    data = TodoData(todos=[*map(from_entry, as_objects(update.get("entries")))])
    if "planId" in update:
        data["planId"] = as_text(update["planId"])
    log.append(WRITE.name, data)


def from_plan_removed(log: Log, update: Json) -> None:
    if (id := log.state(PLAN_ID.key)) and id == update.get("planId"):
        log.append(WRITE.name, TodoData(todos=[]))


def from_past(log: Log, then: SessionView) -> None:
    if (todos := then.value(TODOS.key)) != log.value(TODOS.key):
        log.append(WRITE.name, TodoData(todos=todos or []))  # an editor can only be told of a list
        if todos is None:
            log.append(UNSET.name, {})


def present(todos: list[Todo] | None) -> Json | None:
    if todos is None:
        return None
    return {"sessionUpdate": "plan", "entries": [{"priority": "medium", **todo} for todo in todos]}


def setup(host: Host) -> None:
    host.projections.register(TODOS)
    host.projections.register(PLAN_ID)
    host.events.open(WRITE.name, TodoData)
    host.hooks.on_update("plan", from_plan)
    host.hooks.on_update("plan_removed", from_plan_removed)
    host.hooks.on_rewind(from_past)
    host.editor.present("todos", present, mirrors="plan")
