"""What each side is told that the other can do. Only what survives the log is passed on."""

from acp_wire.acp import PROTOCOL_VERSION
from acp_wire.codec import Json, as_object
from acp_wire.models import EXTENSION_NAME, EXTENSION_VERSION

_OF_EDITOR = ("fs", "terminal", "auth", "elicitation", "_meta")
_OF_EDITOR_SESSIONS = ("compaction", "configOptions", "notices", "promptSuggestions", "_meta")
_OF_AGENT = ("promptCapabilities", "mcpCapabilities", "auth", "providers")
_OF_AGENT_SESSIONS = ("additionalDirectories", "systemPrompt", "_meta")
_OURS = ("list", "resume", "close", "delete", "fork")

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
    session = _picked(offered.get("session"), _OF_EDITOR_SESSIONS)
    session["compaction"] = as_object(session.get("compaction"))
    capabilities = {**_picked(offered, _OF_EDITOR), "session": session}
    return {**initialize, "protocolVersion": PROTOCOL_VERSION, "clientCapabilities": capabilities}


def for_editor(initialized: Json, projections: list[str]) -> Json:
    """The reply to `initialize`, from the agent's own, which is empty if it would not start."""
    offered = as_object(initialized.get("agentCapabilities"))
    sessions = _picked(offered.get("sessionCapabilities"), _OF_AGENT_SESSIONS)
    extension = {"version": EXTENSION_VERSION, "projections": projections}
    capabilities = {
        **_picked(offered, _OF_AGENT),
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


def _picked(capabilities: object, names: tuple[str, ...]) -> Json:
    return {name: value for name, value in as_object(capabilities).items() if name in names}
