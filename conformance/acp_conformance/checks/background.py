"""Tool calls that end, or change, after their turn."""

import json

from acp_conformance.check import Group
from acp_conformance.checks.repair import reopened_after_kill
from acp_conformance.expect import Json, expect, including
from acp_conformance.rig import Rig
from acp_conformance.session import Session, event, of_type, text_block, turn_end

group = Group("background", "extension", "session/load")


def left_running(rig: Rig) -> Session:
    session = rig.session()
    session.prompt("start-tool execute Build")
    return session


def replayed_call(rig: Rig, session: Session) -> Json:
    """The session's one call, as an editor has it after a load."""
    reader = session.on(rig.other)
    reader.open("session/load")
    return {k: v for u in reader.updates() if "toolCallId" in u for k, v in u.items()}


def output(text: str) -> list[Json]:
    return [{"type": "content", "content": text_block(text)}]


@group.check(
    "continuing",
    "A call that is open when its turn completes is logged as `continuing`, and shows as running.",
)
def continuing(rig: Rig) -> None:
    session = left_running(rig)
    running = {"status": "in_progress"}
    closing = [event("tool/result", continuing=True, toolCall=running), turn_end("completed")]
    expect("the log", of_type(session.events(), "tool/result", "turn/end"), closing)
    expect("the failures shown", [u for u in session.updates() if u.get("status") == "failed"], [])
    expect("the replayed call", replayed_call(rig, session), running)


@group.check("amend", "A `tool/amend` brings the real end of a continuing call.")
def amend(rig: Rig) -> None:
    session = left_running(rig)
    session.prompt("finish-tool Built")
    ended = {"status": "completed", "content": output("Built")}
    expect("the updates", session.updates(), including(ended))
    expect("the log", session.events(), including(event("tool/amend", toolCall=ended)))
    expect("the replayed call", replayed_call(rig, session), ended)


@group.check("late-amend", "An update after a call's result is logged as the whole call again.")
def late_amend(rig: Rig) -> None:
    session = rig.session()
    call = {"toolCallId": "look", "title": "Look", "status": "completed"}
    late = {"toolCallId": "look", "content": output("Found")}
    for kind, fields in (("tool_call", call), ("tool_call_update", late)):
        session.prompt(f"update {json.dumps({'sessionUpdate': kind, **fields})}")
    logged = [event("tool/result"), event("tool/amend", callId="look", toolCall=call | late)]
    expect("the log", of_type(session.events(), "tool/result", "tool/amend"), logged)
    expect("the replayed call", replayed_call(rig, session), call | late)


@group.check("orphan", "A continuing call whose agent is gone is amended as failed.")
def orphan(rig: Rig) -> None:
    heir = reopened_after_kill(rig, left_running(rig))
    heir.wait_logged(event("tool/amend", toolCall={"status": "failed"}))
