"""Forks."""

from acp_conformance.check import Group
from acp_conformance.expect import ANYTHING, Json, Skipped, expect
from acp_conformance.rig import Rig
from acp_conformance.session import Session, assistant_message, event, of_type, turn_end

group = Group("fork", "extension", "session/fork")

CONVERSATION = ("turn/start", "user/message", "assistant/message", "todo/write", "turn/end")


def conversation(events: list[Json]) -> list[Json]:
    """What a copy must hold. It need not keep the parent's bindings, nor therefore its seqs."""
    return [{"type": e["type"], "data": e["data"]} for e in of_type(events, *CONVERSATION)]


@group.check("copy", "A fork starts with its parent's conversation and values.")
def copy(rig: Rig) -> None:
    parent = rig.session()
    parent.prompt("say hello\ntodos One")
    standard = parent.named_in("the reply to session/fork", parent.open("session/fork"))
    for child in (parent.fork(), standard):
        expect("the fork's log", conversation(child.events()), conversation(parent.events()))
        if rig.offers("todos"):
            child.expect_value("todos", "of the fork", [{"content": "One"}])


@group.check("at-seq", "`atSeq` is the last event that a fork takes.")
def at_seq(rig: Rig) -> None:
    parent = rig.session()
    marks = [parent.append("x/mark", n=n) for n in range(3)]
    kept = of_type(parent.fork(atSeq=marks[1]).events(), "x/mark")
    expect("the fork's marks", kept, [event("x/mark", n=0), event("x/mark", n=1)])


@group.check("at-cursor", "A fork at a cursor ends there, and an unknown cursor gets -32602.")
def at_cursor(rig: Rig) -> None:
    parent = Session.new(rig.extended, rig.cwd)
    parent.prompt("say-cursor first One")
    parent.prompt("say Two")
    cursors = [u["cursorId"] for u in parent.updates() if u["sessionUpdate"] == "cursor_update"]
    if not cursors:
        raise Skipped("the server sends no cursors")
    opening = {"cwd": rig.cwd, "mcpServers": []}
    reply = parent.call("session/fork", cursorId=cursors[0], **opening)
    said = of_type(
        parent.named_in("the reply to session/fork", reply).events(), "assistant/message"
    )
    expect("the fork's messages", said, [assistant_message("One")])
    parent.refuses(-32602, "session/fork", cursorId="no-such-cursor", **opening)


@group.check("independent", "A fork and its parent go their own ways.")
def independent(rig: Rig) -> None:
    parent = rig.session()
    parent.append("x/mark", by="both")
    child = parent.fork()
    sides = {"parent": parent, "fork": child}
    for name, session in sides.items():
        session.append("x/mark", by=name)
    for name, session in sides.items():
        marks = [event("x/mark", by="both"), event("x/mark", by=name)]
        expect(f"the {name}'s marks", of_type(session.events(), "x/mark"), marks)


@group.check("outlives-parent", "A fork outlives its parent.", "session/delete")
def outlives_parent(rig: Rig) -> None:
    parent = rig.session()
    parent.prompt("say hello")
    before = conversation(parent.events())
    child = parent.fork()
    parent.call("session/delete")
    expect("the fork's log", conversation(child.on(rig.bare).events()), before)


@group.check("open-turn", "A turn that is running is closed in the fork, and only there.")
def open_turn(rig: Rig) -> None:
    parent = rig.session()
    turn = parent.hold_turn()
    copied = parent.fork().events()
    parent.cancel(turn)
    expect("the fork's turn/end", of_type(copied, "turn/end"), [ANYTHING])
    expect("the parent's turn/end", of_type(parent.events(), "turn/end"), [turn_end("aborted")])
