"""Child sessions: live, in replay, in other windows, and for editors that know none."""

import pytest

from tests.support.editor import CAPABILITIES, until

OFFER = CAPABILITIES | {"subagents": {}}
NESTED = "subagent Explorer say Looking.; tool read Read a; subagent Reader tool read Read b"
PERMISSION = "session/request_permission"
YES = {"outcome": {"outcome": "selected", "optionId": "yes"}}


def child_of(session):
    announced = session.editor.wait_until(lambda: session.updates("subagent_update"))
    return session.editor.session(announced[0]["sessionId"])


def states(session):
    return [u["state"]["state"] for u in session.updates("subagent_update") if "state" in u]


def calls(session):
    merged = {}
    for update in session.updates("tool_call", "tool_call_update"):
        assert (update["toolCallId"] in merged) == (update["sessionUpdate"] != "tool_call")
        merged.setdefault(update["toolCallId"], {}).update(update)
    return [(call["title"], call["status"]) for call in merged.values()]


def seen_from(window, how, capabilities):
    """The session of a turn with nested subagents, as some editor gets it."""
    session = window(capabilities=OFFER).new()
    session.prompt("say Hello.")
    other = window(capabilities=capabilities)
    seen = other.load(session) if how == "another window" else session
    session.prompt(f"{NESTED}\nsay Done.")
    if how == "replay":
        seen = other.load(session)
    elif how == "a fork":
        seen = other.load(session.call("session.fork")["sessionId"])
    seen.editor.wait_until(lambda: seen.said() == "Hello.Done.")
    return seen


@pytest.mark.parametrize("how", ["live", "replay", "another window", "a fork"])
def test_each_child_shows_its_work_under_its_own_id(window, how):
    session = seen_from(window, how, OFFER)
    child = child_of(session)
    assert (states(session), states(child)) == (["running", "idle"], ["running", "idle"])
    assert calls(session) == [("Explorer", "completed")]
    assert calls(child) == [("Read a", "completed"), ("Reader", "completed")]
    assert calls(child_of(child)) == [("Read b", "completed")]
    assert child.said() == "Looking."
    [task] = child.updates("session_message")
    assert (task["senderSessionId"], task["recipientSessionId"]) == (session.id, child.id)


@pytest.mark.parametrize("how", ["replay", "another window"])
def test_an_editor_that_knows_no_subagents_gets_their_calls_flattened(window, how):
    session = seen_from(window, how, CAPABILITIES)
    assert calls(session) == [(t, "completed") for t in ("Explorer", "Read a", "Reader", "Read b")]
    updates = [m["params"] for m in session.editor.received if m.get("method") == "session/update"]
    assert {params["sessionId"] for params in updates} == {session.id}
    assert not session.updates("subagent_update", "session_message")
    assert "'type': 'session'" not in str(updates)


def test_a_child_and_its_request_outlive_the_parents_turn(window, tmp_path):
    session, gate = window(capabilities=OFFER).new(), tmp_path / "gate"
    turn = session.start_prompt(f"start-subagent Writer ask edit Write\nwait {gate}")
    child = child_of(session)
    asked = child.wait_for(PERMISSION)
    gate.touch()
    assert session.editor.result(turn) == {"stopReason": "end_turn"}
    assert session.prompt("say Meanwhile") == "Meanwhile"
    session.editor.answer(asked, YES)
    session.editor.wait_until(lambda: "idle" in states(session))
    assert (child.said(), calls(child)) == ("allowed", [("Write", "completed")])


def test_the_parents_preset_binds_a_child(window):
    session = window(capabilities=OFFER).new()
    session.prompt("/permissions read-only")
    session.prompt("subagent Writer ask edit Write")
    assert child_of(session).said() == "rejected"
    assert not child_of(session).sent(PERMISSION)


def test_a_child_takes_a_cancel_and_nothing_else(window):
    session = window(capabilities=OFFER).new()
    session.prompt("start-subagent Sleeper wait")
    child = child_of(session)
    assert child.error("session/prompt", prompt=[])["code"] == -32602
    assert child.error("session/delete")["code"] == -32602
    assert [s["sessionId"] for s in session.editor.call("session/list")["sessions"]] == [session.id]
    child.cancel()
    session.editor.wait_until(lambda: "idle" in states(session))
    assert session.updates("subagent_update")[-1]["state"]["stopReason"] == "cancelled"


@pytest.mark.parametrize("victim", ["agent", "adapter"])
def test_a_lost_child_is_unknown_and_keeps_what_it_said(window, victim):
    session = window(capabilities=OFFER).new()
    session.prompt("start-subagent Sleeper start-tool read Read; say Half; wait")
    child = child_of(session)
    session.editor.wait_until(lambda: child.said() == "Half")
    if victim == "agent":
        session.editor.response(session.start_prompt("crash"))
    else:
        session.editor.kill()
        session = window(capabilities=OFFER, agent=None).load(session)
    until(lambda: states(session) == ["running", "unknown"])
    assert (child_of(session).said(), calls(child_of(session))) == ("Half", [("Read", "failed")])


def test_a_childs_words_are_found_and_reach_no_model(window):
    session = window(capabilities=OFFER).new()
    session.prompt("subagent Counter stream 3")
    hits = session.editor.call("session.search", query="w0 w1")["hits"]
    assert [hit["sessionId"] for hit in hits] == [session.id]
    assert "w1" not in window().load(session).prompt("recall")


def test_a_window_that_loads_while_a_child_works_goes_on_from_there(window, tmp_path):
    session, gate = window(capabilities=OFFER).new(), tmp_path / "gate"
    session.prompt(f"start-subagent A start-tool read Read; say One; wait {gate}; say Two")
    session.editor.wait_until(lambda: child_of(session).said() == "One")
    seen = window(capabilities=OFFER).load(session)
    assert (states(seen), calls(child_of(seen))) == (["running"], [("Read", "in_progress")])
    gate.touch()
    seen.editor.wait_until(lambda: "idle" in states(seen))
    assert child_of(seen).said() == "OneTwo"
