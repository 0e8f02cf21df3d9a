"""What each side is told that the other can do. All passes, unless the log would be wrong."""

from acp_wire.acp import PROTOCOL_VERSION
from acp_wire.codec import Json, as_object
from acp_wire.models import EXTENSION_NAME, EXTENSION_VERSION

_OURS = ("list", "resume", "close", "delete", "fork", "title", "archive", "status")

_CAPABILITY_NEEDED = {
    "compaction_update": ("session", "compaction"),
    "compaction_summary_chunk": ("session", "compaction"),
    "notice": ("session", "notices"),
    "prompt_suggestions_update": ("session", "promptSuggestions"),
    "cursor_update": ("session", "cursors"),
    "plan_update": ("plan",),
    "plan_removed": ("plan",),
    "subagent_update": ("subagents",),
    "session_message": ("subagents",),
    "session_message_chunk": ("subagents",),
}


def for_agent(initialize: Json) -> Json:
    """The editor's `initialize` params, as the agent gets them."""
    offered = as_object(initialize.get("clientCapabilities"))
    session = dict(as_object(offered.get("session")))
    session["compaction"] = as_object(session.get("compaction"))
    capabilities = {**offered, "session": session}
    return {**initialize, "protocolVersion": PROTOCOL_VERSION, "clientCapabilities": capabilities}


def for_editor(initialized: Json, projections: list[str]) -> Json:
    """The reply to `initialize`, from the agent's own, which is empty if it would not start."""
    offered = as_object(initialized.get("agentCapabilities"))
    sessions = as_object(offered.get("sessionCapabilities"))
    extension = {"version": EXTENSION_VERSION, "projections": projections}
    capabilities = {
        **offered,
        "loadSession": True,
        "sessionCapabilities": sessions | {name: {} for name in _OURS},
        "_meta": {**as_object(offered.get("_meta")), EXTENSION_NAME: extension},
    }
    return {**initialized, "protocolVersion": PROTOCOL_VERSION, "agentCapabilities": capabilities}


def editor_takes(initialize: Json, update_kind: str) -> bool:
    offered: object = initialize.get("clientCapabilities") or {}
    for name in _CAPABILITY_NEEDED.get(update_kind, ()):
        offered = as_object(offered).get(name)
    return offered is not None
