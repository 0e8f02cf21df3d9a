"""A cancel reaches the work that it names, whenever it comes, and harms no other."""

import pytest

from tests.reliability.logs import answers, endings, faults
from tests.reliability.puppet import Turn, line, permission
from tests.support.editor import text_block, until


def test_a_session_that_ignores_a_cancel_costs_no_other_its_turn(staged, stage):
    stuck, agent = staged
    editor, busy = stuck.editor, stuck.editor.new()
    ignored, running = Turn(stuck, stage), Turn(busy, stage)
    stuck.cancel()
    assert editor.result(ignored.request) == {"stopReason": "cancelled"}
    assert not agent.stdout.closed

    for method, params in [
        ("fs/write_text_file", {"path": "/notes.txt", "content": "late"}),
        ("terminal/create", {"command": "make"}),
        ("session/request_permission", permission()),
    ]:
        agent.send(ignored.asks(method, method, **params))
        refusal = stage.take(id=method)
        assert "error" in refusal or refusal["result"] == {"outcome": {"outcome": "cancelled"}}
        assert not stuck.sent(method)

    again = Turn(stuck, stage)
    assert (again.agent, again.own_id) != (agent, ignored.own_id)
    agent.send(ignored.says("Stale."))
    again.finish(again.says("Fresh."))
    running.finish(running.says("Whole."))
    until(lambda: agent.stdout.closed, "the end of the agent that ignored a cancel")

    Turn(busy, stage).finish()
    assert endings(busy.events()) == ["completed", "completed"]
    assert endings(stuck.events()) == ["aborted", "completed"]
    assert answers(stuck.events()) == ["Fresh."]
    assert faults(stuck.events()) == []


@pytest.mark.parametrize("work", ["stream", "tool call", "permission request", "silent"])
def test_a_cancel_reaches_an_agent_that_works_outside_a_turn(staged, stage, work):
    session, agent = staged
    turn = Turn(session, stage)
    turn.finish()
    since = session.editor.mark()
    signs = {
        "stream": turn.says("Still going."),
        "tool call": turn.calls("build", title="Build", status="in_progress"),
        "permission request": turn.asks(1, "session/request_permission", **permission()),
    }
    if work in signs:
        agent.send(signs[work])
        session.editor.wait_until(lambda: session.editor.mark() > since)
    session.cancel()
    assert stage.take("session/cancel")["params"] == {"sessionId": turn.own_id}
    Turn(session, stage).finish()
    assert stage.agents == [agent]


@pytest.mark.parametrize("moment", ["restart", "reopening"])
@pytest.mark.parametrize("what", ["request", "session's request", "prompt"])
def test_a_request_is_withdrawn_before_it_has_reached_the_agent(local, moment, what):
    session = local().new()
    session.editor.response(session.start_prompt("crash"))
    if moment == "reopening":
        session = local().session(session)
    method, params = {
        "request": ("_wait", {}),
        "session's request": ("_wait", {"sessionId": session.id}),
        "prompt": ("session/prompt", {"sessionId": session.id, "prompt": [text_block("wait")]}),
    }[what]
    withdrawal = line(method="$/cancel_request", params={"requestId": "early"})
    session.editor.send(line(id="early", method=method, params=params) + withdrawal)
    response = session.editor.response("early")
    if what != "prompt" or "error" in response:
        assert response["error"]["code"] == -32800
    else:
        assert response["result"] == {"stopReason": "cancelled"}
    assert session.prompt("say again") == "again"


@pytest.mark.parametrize(
    ("method", "params"),
    [("session/request_permission", permission()), ("fs/read_text_file", {"path": "/notes.txt"})],
    ids=["permission", "file"],
)
def test_the_agent_withdraws_a_request_before_it_has_reached_the_editor(
    staged, stage, method, params
):
    session, agent = staged
    editor, turn = session.editor, Turn(session, stage)
    withdrawal = line(method="$/cancel_request", params={"requestId": "early"})
    agent.send(turn.asks("early", method, **params), withdrawal)

    def withdrawn():
        return [m["params"] for m in editor.received if m.get("method") == "$/cancel_request"]

    until(lambda: withdrawn() or any(m.get("id") == "early" for m in agent.messages))
    for params in withdrawn():
        editor.send(line(id=params["requestId"], error={"code": -32800, "message": "Cancelled"}))
    assert stage.take(id="early")["error"]["code"] == -32800
    turn.finish()
    assert faults(session.events()) == []


def test_an_agents_error_after_a_cancel_is_answered_as_cancelled(staged, stage):
    session, agent = staged
    turn = Turn(session, stage)
    session.cancel()
    stage.take("session/cancel")
    agent.refuse(turn.prompt, -32603, message="The operation was aborted.")
    assert session.editor.result(turn.request) == {"stopReason": "cancelled"}
