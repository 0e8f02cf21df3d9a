"""Editors send things early, late, twice and at the same time."""

import os

import pytest

from tests.reliability.logs import answers, endings, faults
from tests.reliability.puppet import Turn, line
from tests.support.editor import text_block


def together(session, *calls):
    """Send requests in one write, and give their responses."""
    ids = [f"{session.editor.mark()}-{n}" for n in range(len(calls))]
    lines = [
        line(id=id, method=method, params={"sessionId": session.id, **params})
        for id, (method, params) in zip(ids, calls, strict=True)
    ]
    session.editor.send(b"".join(lines))
    return [session.editor.response(id) for id in ids]


def prompt(text):
    return "session/prompt", {"prompt": [text_block(text)]}


def stop_reasons(responses):
    return [response["result"].get("stopReason") for response in responses]


LOAD, CANCEL = ("session/load", {}), ("session/cancel", {})
CLOSE, DELETE = ("session/close", {}), ("session/delete", {})


def test_requests_that_do_not_wait_for_initialize_are_served(local):
    editor = local(initialize=False)
    greetings = [editor.start("initialize", protocolVersion=1) for _ in range(2)]
    assert editor.new().prompt("say here") == "here"
    assert editor.result(greetings[0]) == editor.result(greetings[1])


def test_prompts_sent_together_run_in_order(local):
    session = local().new()
    together(session, *(prompt(f"say {n}") for n in range(10)))
    assert answers(session.events()) == list("0123456789")
    assert faults(session.events()) == []


def test_a_cancel_takes_the_prompts_before_it_and_spares_those_after(local):
    session = local().new()
    calls = CANCEL, prompt("wait"), prompt("wait"), CANCEL, CANCEL, prompt("say spared")
    reasons = [None, "cancelled", "cancelled", None, None, "end_turn"]
    assert stop_reasons(together(session, *calls)) == reasons
    assert answers(session.events()) == ["spared"]


def test_a_prompt_right_behind_a_load_is_shown_after_the_replay(local):
    session = local().new()
    session.prompt("say old")
    session = local().session(session)
    together(session, LOAD, prompt("say new"))
    assert session.said() == "oldnew"


def test_a_load_in_mid_turn_shows_each_chunk_once(staged, stage):
    session, agent = staged
    turn = Turn(session, stage)
    agent.send(turn.says("before "))
    session.editor.wait_until(session.said)
    since = session.editor.mark()
    session.editor.load(session)
    turn.finish(turn.says("after"))
    assert session.said(since) == "before after"


def test_a_session_closed_and_loaded_at_once_goes_on(local):
    session = local("--can", "resume,close").new()
    held = session.hold_turn()
    together(session, CLOSE, LOAD)
    assert session.editor.result(held) == {"stopReason": "cancelled"}
    assert session.prompt("say again") == "again"
    assert endings(session.events()) == ["aborted", "completed"]


def test_a_close_right_behind_two_loads_leaves_nothing_open(local):
    other = local().new()
    other.prompt("say old")
    session = local().session(other)
    session.call("session.subscribe")
    together(session, LOAD, LOAD, CLOSE)
    since = session.editor.mark()
    other.prompt("say new")
    assert answers(session.events()) == ["old", "new"]
    assert session.said(since) == ""


@pytest.mark.parametrize("running", [False, True])
def test_what_follows_a_delete_finds_no_session(local, running):
    session = local().new()
    if running:
        session.hold_turn()
    append = "session.append", {"type": "x/note", "data": {}}
    deleted, *later = together(session, DELETE, append, prompt("say lost"), LOAD)
    assert deleted["result"] == {}
    assert [response.get("error", {}).get("code") for response in later] == [-32002] * 3


def test_a_delete_sent_twice_answers_both(local):
    session = local().new()
    held = session.hold_turn()
    first, second = together(session, DELETE, DELETE)
    assert first["result"] == {}
    assert second.get("result") == {} or second["error"]["code"] == -32002
    assert session.editor.result(held) == {"stopReason": "cancelled"}


def test_an_answer_that_comes_after_the_turn_changes_nothing(local):
    session = local().new()
    request = session.start_prompt("ask edit Change it")
    question = session.wait_for("session/request_permission")
    session.cancel()
    session.editor.result(request)
    before = session.events()
    session.editor.answer(question, {"outcome": {"outcome": "selected", "optionId": "yes"}})
    assert session.events() == before
    assert faults(before) == []


def test_requests_that_share_an_id_are_both_answered(local):
    editor = local()
    editor.send(b"".join(line(id="same", method="_echo", params={"n": n}) for n in (1, 2)))
    editor.close()
    replies = [message["result"] for message in editor.received if message.get("id") == "same"]
    assert replies == [{"n": 1}, {"n": 2}]


def test_an_editor_that_never_reads_stderr_is_not_blocked_by_the_agents_noise(
    stage, local, tmp_path
):
    os.mkfifo(tmp_path / "unread")
    under = ["sh", "-c", 'exec "$@" 2<>unread', "sh"]
    session = local(agent=stage.command, under=under).new()
    turn = Turn(session, stage)
    turn.finish(b"noise\n" * 5000, turn.says("heard"))
    assert session.said() == "heard"
    assert session.editor.close() == 0


@pytest.mark.parametrize("stderr", ["2>&-", "2>&1 >&3 | true"], ids=["closed", "broken"])
def test_an_editor_that_gives_no_stderr_is_served(local, stderr):
    editor = local("--banner", under=["sh", "-c", f'exec 3>&1; "$@" {stderr}', "sh"])
    assert editor.new().prompt("stderr noise\nraw noise\nsay heard") == "heard"


def test_what_acp_says_to_ignore_or_to_refuse_leaves_the_session_working(local):
    editor = local()
    session = editor.new()
    editor.notify("_vendor/unknown", sessionId=session.id)
    editor.notify("$/cancel_request", requestId="never-sent")
    editor.notify("session/cancel", sessionId="no-such-session")
    session.cancel()
    assert session.error("_vendor/unknown")["code"] == -32601
    assert session.error("session/list", cursor="stale")["code"] == -32602
    assert editor.call("session/list", cwd="/nowhere") == {"sessions": []}
    assert editor.call("initialize", protocolVersion=99)["protocolVersion"] == 1
    assert session.prompt("say Hello") == "Hello"
