"""Standard ACP, held against the models of the official Python SDK."""

from typing import Any

from acp_conformance.check import Group
from acp_conformance.checks.acp import ALLOW
from acp_conformance.expect import Failed, Skipped, expect, show
from acp_conformance.rig import Rig
from acp_conformance.session import text_block

group = Group("sdk")

SCRIPT = "think Hm\nsay Hello\ntool read Look\ntodos One, Two\ntitle Models\nusage 1 9\nask edit Go"
SERVER_MESSAGES = {
    "session/update": "SessionNotification",
    "session/request_permission": "RequestPermissionRequest",
}


def payloads(rig: Rig) -> list[tuple[str, Any]]:
    """Run a session as a stock editor; return all that came, each with its model's name."""
    server, session = rig.server, rig.session()
    created = server.wait("the reply to session/new", {"result": {"sessionId": session.id}})
    turn = session.start_prompt(SCRIPT)
    server.answer(session.wait("session/request_permission"), ALLOW)
    found = [
        ("InitializeResponse", server.initialize_result),
        ("NewSessionResponse", created["result"]),
        ("PromptResponse", server.result(turn)),
        ("PromptResponse", session.call("session/prompt", prompt=[text_block("/help")])),
        ("SetSessionModeResponse", session.call("session/set_mode", modeId="edit")),
        (
            "SetSessionConfigOptionResponse",
            session.call("session/set_config_option", configId="model", value="large"),
        ),
    ]
    reader = session.on(rig.other)
    if rig.offers("session/load"):
        found.append(("LoadSessionResponse", reader.open("session/load")))
    if rig.offers("session/resume"):
        found.append(("ResumeSessionResponse", reader.open("session/resume")))
    if rig.offers("session/list"):
        found.append(("ListSessionsResponse", server.call("session/list", cwd=rig.cwd)))
    if rig.offers("session/fork"):
        found.append(("ForkSessionResponse", session.open("session/fork")))
        session.named_in("the reply to session/fork", found[-1][1])
    if rig.offers("session/close"):
        found.append(("CloseSessionResponse", session.call("session/close")))
    if rig.offers("session/delete"):
        found.append(("DeleteSessionResponse", session.call("session/delete")))
    for message in session.messages() + reader.messages():
        if model := SERVER_MESSAGES.get(message["method"]):
            found.append((model, message["params"]))
    return found


@group.check("models", "All that a stock editor receives fits the official SDK's models.")
def models(rig: Rig) -> None:
    try:
        # Optional, and slow to import.
        from acp import schema
    except ImportError:
        raise Skipped("the official SDK is missing: install the extra `conformance`") from None
    for name, payload in payloads(rig):
        try:
            parsed = getattr(schema, name).model_validate(payload)
        except ValueError as error:
            got = f"{show(payload)}, with {error}"
            raise Failed(f"a {name}", "what the SDK's model accepts", got) from None
        # The SDK forgives many a bad field by dropping it, which shows on the way back.
        kept = parsed.model_dump(mode="json", by_alias=True, exclude_unset=True)
        expect(f"a {name}, against what the SDK made of it", payload, kept)
