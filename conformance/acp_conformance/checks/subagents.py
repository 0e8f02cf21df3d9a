"""Child sessions."""

from acp_conformance.check import Group
from acp_conformance.expect import Skipped, expect
from acp_conformance.rig import Rig
from acp_conformance.session import Session

group = Group("subagents", "session/load")


@group.check("replay", "A child speaks under its own id, live and in replay.")
def replay(rig: Rig) -> None:
    server = rig.extended
    parent = Session.new(server, rig.cwd)
    parent.prompt("subagent Explorer say Looking.")
    ids = [u["sessionId"] for u in parent.updates() if u["sessionUpdate"] == "subagent_update"]
    if not ids:
        raise Skipped("the server announces no subagents")
    child = Session(server, ids[0], rig.cwd)
    expect("what the child said", child.said(0), "Looking.")
    since = server.mark()
    parent.open("session/load")
    expect("the child's replay", child.said(since), "Looking.")
    expect("the parent's replay", parent.said(since), "")
