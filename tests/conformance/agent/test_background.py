"""The scripted agent's subagents, plan operations and work that outlives a turn."""

import pytest

ALLOW = {"outcome": {"outcome": "selected", "optionId": "yes"}}
NESTED = "subagent Outer say A; ask edit Change; subagent Inner say B; tool read Look\nsay C"


def child_of(session):
    announced = session.editor.wait_until(lambda: session.updates("subagent_update"))
    return session.editor.session(announced[0]["sessionId"])


def statuses(session):
    return [update["status"] for update in session.updates("tool_call", "tool_call_update")]


def stop_reason(parent):
    def states():
        return [update["state"] for update in parent.updates("subagent_update")][1:]

    return parent.editor.wait_until(states)[0]["stopReason"]


def test_subagents_work_in_sessions_of_their_own(connect):
    parent = connect().new()
    parent.editor.answers["session/request_permission"] = ALLOW
    assert parent.prompt(NESTED) == "C"
    outer = child_of(parent)
    inner = child_of(outer)
    assert (outer.said(), inner.said()) == ("Aallowed", "B")
    assert len(outer.sent("session/request_permission")) == 1
    assert [update["title"] for update in inner.updates("tool_call")] == ["Look"]
    assert parent.updates("tool_call")[0]["content"] == [{"type": "session", "sessionId": outer.id}]
    assert inner.updates("session_message")[0]["senderSessionId"] == outer.id
    assert (stop_reason(parent), stop_reason(outer)) == ("end_turn", "end_turn")


def test_subagents_are_flattened_for_a_client_that_takes_none(connect):
    parent = connect(capabilities={}).new()
    parent.editor.answers["session/request_permission"] = ALLOW
    assert parent.prompt(NESTED) == "AallowedBC"
    assert {m["params"]["sessionId"] for m in parent.editor.received if "method" in m} == {
        parent.id
    }
    kinds = {update["sessionUpdate"] for update in parent.updates()}
    assert kinds == {"agent_message_chunk", "tool_call", "tool_call_update"}


def test_a_subagent_outlives_the_turn(connect, tmp_path):
    parent = connect().new()
    parent.prompt(f"start-subagent Slow wait {tmp_path}/go; say Late")
    assert statuses(parent) == ["in_progress"]
    (tmp_path / "go").touch()
    assert (stop_reason(parent), child_of(parent).said()) == ("end_turn", "Late")


@pytest.mark.parametrize("step", ["subagent", "start-subagent"])
@pytest.mark.parametrize("named", ["parent", "child"])
def test_a_cancel_stops_the_session_that_it_names_and_those_below(connect, step, named):
    parent = connect().new()
    request = parent.start_prompt(f"{step} Outer subagent Inner wait")
    child = child_of(parent)
    child_of(child)
    if step == "start-subagent":
        parent.editor.result(request)
    (parent if named == "parent" else child).cancel()
    assert (stop_reason(parent), stop_reason(child)) == ("cancelled", "cancelled")
    ending = "cancelled" if (step, named) == ("subagent", "parent") else "end_turn"
    assert parent.editor.result(request) == {"stopReason": ending}


def test_a_subagent_that_fails_fails_only_its_call(connect):
    parent = connect().new()
    assert parent.prompt("subagent Doomed fail 5\nsay On") == "On"
    assert (stop_reason(parent), statuses(parent)) == ("error", ["in_progress", "failed"])


def test_a_tool_call_ends_in_a_later_turn(connect):
    session = connect().new()
    session.prompt("start-tool execute Build")
    assert session.prompt("finish-tool BUILT\nfinish-tool Again").startswith("error: No call")
    opened, ended = session.updates("tool_call", "tool_call_update")
    assert (ended["toolCallId"], ended["status"]) == (opened["toolCallId"], "completed")
    assert ended["rawOutput"] == {"output": "BUILT"}


@pytest.mark.parametrize("status", ["completed", "failed"])
def test_a_terminal_ends_after_the_turn(connect, status):
    editor = connect()
    editor.answers |= {
        "terminal/create": {"terminalId": "t"},
        "terminal/output": {"output": "BUILT", "truncated": False},
        "terminal/release": {},
    }
    session = editor.new()
    session.prompt("start-terminal make")
    waiting = session.wait_for("terminal/wait_for_exit")
    assert statuses(session) == ["in_progress"]
    if status == "completed":
        editor.answer(waiting, {"exitCode": 0})
    else:
        editor.send({"id": waiting["id"], "error": {"code": -32002, "message": "Gone"}})
    editor.wait_until(lambda: statuses(session) == ["in_progress", status])


def test_plan_operations_and_cursors_go_only_to_a_client_that_takes_them(connect):
    script = "plan-items a One\nplan-text b # Two\nplan-remove b\nplan-remove a\nsay-cursor c !"
    taking, plain = connect().new(), connect(capabilities={}).new()
    assert (taking.prompt(script), plain.prompt(script)) == ("!", "# Two!")
    entries = [{"content": "One", "status": "pending", "priority": "medium"}]
    assert [update["plan"] for update in taking.updates("plan_update")] == [
        {"planId": "a", "type": "items", "entries": entries},
        {"planId": "b", "type": "markdown", "content": "# Two"},
    ]
    assert [update["planId"] for update in taking.updates("plan_removed")] == ["b", "a"]
    assert [update["entries"] for update in plain.updates("plan")] == [entries, []]
    assert not plain.updates("plan_update", "plan_removed", "cursor_update")
