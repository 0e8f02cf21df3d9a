"""Standard ACP, held against the models of the official Python SDK."""

import importlib
import re
from types import ModuleType
from typing import Any

from acp_conformance.check import Group
from acp_conformance.checks.acp import ALLOW
from acp_conformance.expect import TEXT, Failed, Skipped, expect, show
from acp_conformance.rig import Rig
from acp_conformance.session import Session, text_block
from acp_conformance.session_v2 import FROM_START, SessionV2

group = Group("sdk")

SCRIPT = "think Hm\nsay Hello\ntool read Look\ntodos One, Two\ntitle Models\nusage 1 9\nask edit Go"
TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)")

Payloads = list[tuple[str, Any]]


def sent_to(sessions: list[Session], update_model: str) -> Payloads:
    models = {
        "session/update": update_model,
        "session/request_permission": "RequestPermissionRequest",
    }
    messages = [message for session in sessions for message in session.messages()]
    return [(models[m["method"]], m["params"]) for m in messages if m["method"] in models]


def payloads(rig: Rig) -> Payloads:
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
    return found + sent_to([session, reader], "SessionNotification")


def payloads_v2(rig: Rig, agent: int) -> Payloads:
    server = rig.v2(agent=agent)
    session = SessionV2.new(server, rig.cwd)
    created = server.wait("the reply to session/new", {"result": {"sessionId": session.id}})
    turn = session.start_prompt(f"diff notes.txt old new\n{SCRIPT}")
    server.answer(session.wait("session/request_permission"), ALLOW)
    session.wait_idle(0)
    session.turn("/help")
    large = {"configId": "model", "type": "id", "value": "large"}
    found = [
        ("InitializeResponse", server.initialize_result),
        ("NewSessionResponse", created["result"]),
        ("PromptResponse", server.result(turn)),
        ("SetSessionConfigOptionResponse", session.call("session/set_config_option", **large)),
        ("ListSessionsResponse", server.call("session/list", cwd=rig.cwd)),
        ("CloseSessionResponse", session.call("session/close")),
        (
            "ResumeSessionResponse",
            session.call("session/resume", cwd=rig.cwd, replayFrom=FROM_START),
        ),
    ]
    return found + sent_to([session], "UpdateSessionNotification")


def import_models(module: str) -> ModuleType:
    """The SDK is optional, and slow to import."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Skipped("the official SDK is missing: install the extra `conformance`") from None


def with_any_times(dumped: object) -> object:
    """The SDK parses a time, and writes it back in a form of its own."""
    if isinstance(dumped, dict):
        return {name: with_any_times(value) for name, value in dumped.items()}
    if isinstance(dumped, list):
        return [with_any_times(item) for item in dumped]
    is_time = isinstance(dumped, str) and TIME.fullmatch(dumped)
    return TEXT if is_time else dumped


def validate(schema: ModuleType, found: Payloads) -> None:
    for name, payload in found:
        try:
            parsed = getattr(schema, name).model_validate(payload)
        except ValueError as error:
            got = f"{show(payload)}, with {error}"
            raise Failed(f"a {name}", "what the SDK's model accepts", got) from None
        # The SDK forgives many a bad field by dropping it, which shows on the way back.
        kept = parsed.model_dump(mode="json", by_alias=True, exclude_unset=True)
        expect(f"a {name}, against what the SDK made of it", payload, with_any_times(kept))


@group.check("models", "All that a stock editor receives fits the official SDK's models.")
def models(rig: Rig) -> None:
    validate(import_models("acp.schema"), payloads(rig))


@group.check("v2-models", "All that an editor of ACP 2 receives fits the SDK's models.", "ACP 2")
def models_v2(rig: Rig) -> None:
    schema = import_models("acp.experimental.v2.schema")
    for agent in (1, 2):
        validate(schema, payloads_v2(rig, agent))
