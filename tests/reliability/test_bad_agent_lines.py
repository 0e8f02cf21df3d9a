"""The table of errors and limits, with the agent at fault."""

import pytest

from tests.reliability.logs import answers, endings
from tests.reliability.puppet import Turn, line

DEEP = b"[" * 5000 + b"]" * 5000
# Valid JSON that parsers and encoders disagree on.
AWKWARD = {
    "huge float": b"1e999",
    "huge float and half a pair": b'[1e999,"\\ud83d"]',
    "huge integer": b"9" * 5000,
}
# What Python's own encoder writes, and text that was cut within a character.
UNREADABLE = {"NaN": b"NaN", "broken UTF-8": b'"\xf0\x9f"', "deep": DEEP}


def cases(values):
    return pytest.mark.parametrize("value", values.values(), ids=values)


def assert_goes_on(session, stage):
    turn = Turn(session, stage)
    turn.finish(turn.says("still here"))
    assert answers(session.events())[-1] == "still here"


def test_what_is_no_message_goes_to_stderr_and_the_turn_completes(staged, stage):
    session, _ = staged
    noise = [b"Listening on 8080", b"42", b'"text"', b"null", b"[1]", b'{"level":"info"}', b"\xff{"]
    turn = Turn(session, stage)
    turn.finish(turn.says("a"), b"\n \r\n", *(text + b"\n" for text in noise), turn.says("b"))
    assert answers(session.events()) == ["ab"]
    session.editor.close()
    assert all(text.decode() in session.editor.stderr for text in noise[:-1])
    assert all(message["jsonrpc"] == "2.0" for message in session.editor.received)


def test_the_agents_bad_requests_get_the_errors_of_the_table(staged, stage):
    session, agent = staged
    turn = Turn(session, stage)
    agent.send(
        line(id="shape", method=7),
        b'{"jsonrpc":"2.0","id":"deep","method":"_x","params":%b}\n' % DEEP,
        line(id="long", method="_x", params={"text": "x" * (70 << 20)}),
        b"[%b]\n" % line(id="in a batch", method="_x", params=7).strip(),
    )
    expected = {"shape": -32600, "deep": -32600, "long": -32600}
    expected["in a batch"] = -32600
    assert {id: agent.take(id=id)["error"]["code"] for id in expected} == expected
    turn.finish()
    agent.send(line(id="unknown", method="fs/read_text_file", params={"sessionId": "nobody's"}))
    assert agent.take(id="unknown")["error"]["code"] == -32002
    assert not [message for message in session.editor.received if message.get("method") == "_x"]


@pytest.mark.parametrize("code", [-32601, -32602, -32002, 409])
def test_the_editors_error_reaches_the_agent_unchanged(staged, stage, code):
    session, agent = staged
    turn = Turn(session, stage)
    agent.send(line(id=0, method="fs/read_text_file", params={"sessionId": turn.own_id}))
    error = {"code": code, "message": "No.", "data": {"why": [1]}}
    session.editor.send(line(id=session.wait_for("fs/read_text_file")["id"], error=error))
    assert agent.take(id=0)["error"] == error


def test_the_agents_errors_reach_the_editor_unchanged(staged, stage):
    session, agent = staged
    codes = [-32700, -32600, -32601, -32602, -32603, -32000, -32002, 409]
    for code in codes:
        turn, error = Turn(session, stage), {"code": code, "message": "No.", "data": {"why": [1]}}
        agent.send(line(id=turn.prompt["id"], error=error))
        assert session.editor.response(turn.request)["error"] == error
    assert endings(session.events()) == ["error"] * len(codes)
    assert_goes_on(session, stage)


def test_a_reply_over_the_limit_fails_the_prompt(staged, stage):
    session, agent = staged
    turn = Turn(session, stage)
    agent.reply(turn.prompt, {"stopReason": "end_turn", "_meta": "x" * (70 << 20)})
    assert "64 MiB" in session.editor.response(turn.request)["error"]["message"]
    assert_goes_on(session, stage)


@cases(AWKWARD | UNREADABLE)
def test_a_reply_that_is_hard_to_read_leaves_no_prompt_waiting(staged, stage, value):
    session, agent = staged
    turn = Turn(session, stage)
    reply = b'{"jsonrpc":"2.0","id":%d,"result":{"stopReason":"end_turn","cost":%b}}\n'
    agent.send(reply % (turn.prompt["id"], value))
    session.editor.response(turn.request)
    assert_goes_on(session, stage)


@cases(AWKWARD | UNREADABLE)
def test_a_request_that_is_hard_to_read_leaves_no_agent_waiting(staged, stage, value):
    session, agent = staged
    session.editor.answers["_x"] = {}
    agent.send(b'{"jsonrpc":"2.0","id":"hard","method":"_x","params":{"a":%b}}\n' % value)
    agent.take(id="hard")
    assert_goes_on(session, stage)


@cases(AWKWARD | UNREADABLE)
def test_an_update_that_is_hard_to_read_does_not_end_the_turn(staged, stage, value):
    session, _ = staged
    turn = Turn(session, stage)
    update = turn.update({"sessionUpdate": "tool_call", "toolCallId": "call", "rawInput": "?"})
    turn.finish(update.replace(b'"?"', value), turn.says("after"))
    assert answers(session.events()) == ["after"]


def test_an_update_over_the_limit_is_dropped_and_the_turn_goes_on(staged, stage):
    session, _ = staged
    turn = Turn(session, stage)
    turn.finish(turn.says("x" * (70 << 20)), turn.says("after"))
    assert answers(session.events()) == ["after"]
    session.editor.close()
    assert "64 MiB" in session.editor.stderr
