"""An update for a tool call that has ended amends it, however much has happened since."""

import pytest

from tests.reliability.logs import faults, shown_call
from tests.reliability.puppet import Turn, output


@pytest.mark.parametrize("moment", ["same turn", "between turns", "next turn"])
@pytest.mark.parametrize("status", ["completed", "failed"])
def test_a_call_keeps_its_status_through_a_late_update(staged, stage, local, status, moment):
    session, agent = staged
    turn = Turn(session, stage)
    agent.send(turn.calls("first", title="Build", kind="execute", status=status))
    agent.send(*(turn.calls(f"call-{n}", title="Read", status="completed") for n in range(300)))
    if moment != "same turn":
        turn.finish()
    if moment == "next turn":
        turn = Turn(session, stage)
    late = {"content": output("LATE"), "rawOutput": {"exit": 0}, "locations": [{"path": "/a"}]}
    agent.send(*(turn.calls("first", "tool_call_update", **{name: late[name]}) for name in late))
    if moment == "between turns":
        session.editor.wait_until(lambda: "'/a'" in str(session.updates("tool_call_update")))
        turn = Turn(session, stage)
    turn.finish()

    live = [update for update in session.updates() if update.get("toolCallId") == "first"]
    assert {update.get("status", status) for update in live} == {status}
    assert [call["callId"] for call in session.logged("tool/call")].count("first") == 1
    assert faults(session.events()) == []
    replayed = shown_call(local(agent=None).load(session), "first")
    expected = {"title": "Build", "status": status, **late}
    assert {name: replayed.get(name) for name in expected} == expected
