"""Standard ACP: all that a stock editor needs."""

import json
import uuid

from acp_conformance.check import Group
from acp_conformance.expect import TEXT, Json, Where, containing, expect, including, matches
from acp_conformance.rig import Rig
from acp_conformance.session import Session, chunk, text_block

group = Group("acp")

ALLOW = {"outcome": {"outcome": "selected", "optionId": "yes"}}
KEYS = Where(
    "a list of keys", lambda keys: isinstance(keys, list) and matches(keys, [TEXT] * len(keys))
)


def listed(rig: Rig, *sessions: Session) -> list[Json]:
    """These sessions' entries in `session/list`, whatever else the store holds."""
    entries, cursors = [], []
    page = rig.server.call("session/list", cwd=rig.cwd)
    while True:
        entries += page["sessions"]
        cursor = page.get("nextCursor")
        if cursor is None:
            return [entry for entry in entries if entry["sessionId"] in {s.id for s in sessions}]
        expect("whether a cursor of session/list came twice", cursor in cursors, False)
        cursors.append(cursor)
        page = rig.server.call("session/list", cwd=rig.cwd, cursor=cursor)


@group.check("initialize", '`initialize` answers version 1, with `_meta["acp-adapter"]`.')
def initialize(rig: Rig) -> None:
    marker = {"_meta": {"acp-adapter": {"version": 1, "projections": KEYS}}}
    pattern = {"protocolVersion": 1, "agentCapabilities": marker}
    expect("the reply to initialize", rig.server.initialize_result, pattern)


@group.check("new", "A new session's updates wait until the reply to `session/new` is out.")
def new(rig: Rig) -> None:
    session = rig.session()
    reply = rig.server.wait("the reply to session/new", {"result": {"sessionId": session.id}})
    expect("the updates before the reply", session.updates(before=reply), [])


@group.check("prompt", "The agent's chunks come in order, before the prompt's reply.")
def prompt(rig: Rig) -> None:
    words = "".join(f"w{number} " for number in range(20))
    expect("the text before the reply", rig.session().prompt("stream 20"), words)


@group.check("cancel", "`session/cancel` ends the running turn and the prompts that wait for it.")
def cancel(rig: Rig) -> None:
    session = rig.session()
    session.cancel(session.hold_turn(), session.start_prompt("wait"))


@group.check("agent-error", "The agent's own errors pass unchanged.")
def agent_error(rig: Rig) -> None:
    script = [text_block("fail -32000 Log in first")]
    refusal = rig.session().refuses(-32000, "session/prompt", prompt=script)
    expect("the error", refusal, {"message": "Log in first"})


@group.check("permission", "A permission request reaches the editor, and its answer the agent.")
def permission(rig: Rig) -> None:
    session = rig.session()
    turn = session.start_prompt("ask edit Change a file")
    asked = session.wait("session/request_permission")
    rig.server.answer(asked, ALLOW)
    reply = rig.server.response(turn)
    question = {"toolCall": {"title": "Change a file"}, "options": including({"optionId": "yes"})}
    expect("the request", asked["params"], question)
    expect("what the agent heard", session.said(before=reply), "allowed")


@group.check("pass-through", "Other methods pass both ways, with unknown fields kept.")
def pass_through(rig: Rig) -> None:
    extra = {"novel": [1, {"deep": None}], "_meta": {"vendor": True}}
    expect("the agent's echo", rig.server.call("_echo", **extra), extra)
    session = rig.session()
    turn = session.start_prompt(f"request _vendor/question {json.dumps(extra)}")
    asked = session.wait("_vendor/question")
    rig.server.answer(asked, extra)
    reply = rig.server.response(turn)
    expect("the agent's request", asked["params"], extra)
    expect("what the agent heard", json.loads(session.said(before=reply)), {"result": extra})


@group.check(
    "load",
    "`session/load` replays whole messages, final tool calls and todos before it replies.",
    "session/load",
)
def load(rig: Rig) -> None:
    session = rig.session()
    script = "stream 3\ntool read Read notes\ntodos Ship it"
    session.prompt(script)
    reader = session.on(rig.other)
    loading = reader.start_opening("session/load")
    rig.other.result(loading)
    replay = including(
        chunk(script, "user"),
        chunk("w0 w1 w2 "),
        {"sessionUpdate": "tool_call", "title": "Read notes", "status": "completed"},
        {"sessionUpdate": "plan", "entries": [{"content": "Ship it"}]},
    )
    expect("the replay", reader.updates(before=rig.other.response(loading)), replay)


@group.check("resume", "`session/resume` opens a session with no replay.", "session/resume")
def resume(rig: Rig) -> None:
    session = rig.session()
    session.prompt("say first answer")
    reader = session.on(rig.other)
    reader.open("session/resume")
    expect("the next answer", reader.prompt("say second answer"), containing("second answer"))
    replayed = [u for u in reader.updates() if matches(u, chunk(containing("first answer")))]
    expect("the replayed messages", replayed, [])


@group.check("list", "`session/list` gives sessions newest first, with titles.", "session/list")
def list_sessions(rig: Rig) -> None:
    older = rig.session()
    older.prompt("title Older\nsleep 0.01")
    newer = rig.session()
    newer.prompt("title Newer")
    entries = [
        {"sessionId": newer.id, "title": "Newer", "cwd": rig.cwd},
        {"sessionId": older.id, "title": "Older", "cwd": rig.cwd},
    ]
    expect("our sessions in the list", listed(rig, older, newer), entries)


@group.check(
    "close",
    "A closed session stays in the list, unless its log has no turn or command.",
    "session/close",
    "session/list",
)
def close(rig: Rig) -> None:
    used, unused = rig.session(), rig.session()
    used.prompt("say kept")
    for session in (used, unused):
        session.call("session/close")
    expect("the closed sessions in the list", listed(rig, used, unused), [{"sessionId": used.id}])


@group.check(
    "delete",
    "`session/delete` cancels a running turn and removes the session.",
    "session/delete",
    "extension",
)
def delete(rig: Rig) -> None:
    session = rig.session()
    turn = session.hold_turn()
    session.call("session/delete")
    expect("the running prompt", rig.server.result(turn), {"stopReason": "cancelled"})
    session.refuses(-32002, "session.history")


@group.check(
    "missing",
    "Closing or deleting a session that is gone, or never was, succeeds.",
    "session/close",
    "session/delete",
)
def missing(rig: Rig) -> None:
    deleted = rig.session()
    deleted.call("session/delete")
    for session in (deleted, Session(rig.server, str(uuid.uuid4()), rig.cwd)):
        for method in ("session/close", "session/delete"):
            reply = rig.server.response(session.start(method))
            expect(f"the reply to {method} of a missing session", reply, {"result": {}})
