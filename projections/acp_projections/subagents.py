"""How a child session's work lies in its parent's log: wrapped, so that it stays apart."""

from acp_wire.codec import Json, as_object, as_text

ANNOUNCEMENT = "subagent_update"
SESSION_MESSAGES = ("session_message", "session_message_chunk")
WRAPPER = "_subagent"
"""The kind of the update that holds a child's update."""


def wrapped(session_id: str | None, update: Json) -> Json:
    """An update of a child. With no id it is the parent's, and stays as it is."""
    if session_id is None:
        return update
    return {"sessionUpdate": WRAPPER, "sessionId": session_id, "update": update}


def unwrapped(update: Json) -> tuple[str | None, Json]:
    if update.get("sessionUpdate") != WRAPPER:
        return None, update
    return as_text(update.get("sessionId")), as_object(update.get("update"))


def inner_event(event: Json) -> Json:
    """The child's own event within an `agent/subagent`."""
    data = as_object(event.get("data"))
    return {**event, "type": as_text(data.get("type")), "data": as_object(data.get("data"))}


def state_of(announcement: Json) -> str:
    """Empty if the announcement leaves the state as it is."""
    return as_text(as_object(announcement.get("state")).get("state"))


def is_working(state: str) -> bool:
    return state in ("running", "requires_action")


def call_id_of(session_id: str) -> str:
    """Of the tool call that stands for a child in a transcript."""
    return f"subagent:{session_id}"


def aside_of(binding: str, session_id: str) -> str:
    """A child works apart from any turn, so each has an aside of its own."""
    return f"{binding}/{session_id}"


def owner_of(aside: str) -> tuple[str, str | None]:
    """The binding, and the child if the aside is a child's."""
    binding, _, child = aside.partition("/")
    return binding, child or None
