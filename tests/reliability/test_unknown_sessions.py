"""Messages that name a session which the adapter does not know, from either side."""

import pytest

from tests.reliability.logs import faults
from tests.reliability.puppet import Turn, line, permission
from tests.support.editor import text_block

ASK = "session/request_permission"
REQUESTS = {
    ASK: (permission(), {"outcome": {"outcome": "selected", "optionId": "yes"}}),
    "fs/read_text_file": ({"path": "/notes.txt"}, {"content": "text"}),
    "fs/write_text_file": ({"path": "/notes.txt", "content": "text"}, {}),
    "terminal/create": ({"command": "make"}, {"terminalId": "1"}),
}


def ask_as_subagent(stage, method):
    params = {"sessionId": "unannounced", **REQUESTS[method][0]}
    stage.agent.send(line(id=method, method=method, params=params))
    return stage.take(id=method)


@pytest.mark.parametrize("method", REQUESTS)
def test_a_subagents_request_goes_out_under_the_one_running_turn(staged, stage, method):
    session, _ = staged
    Turn(session.editor.new(), stage).finish()
    answer = session.editor.answers[method] = REQUESTS[method][1]
    turn = Turn(session, stage)
    assert ask_as_subagent(stage, method).get("result") == answer
    turn.finish()
    assert len(session.sent(method)) == 1
    assert [d["by"] for d in session.logged("permission/decided")] == ["user"] * (method == ASK)
    assert faults(session.events()) == []


def test_that_sessions_preset_binds_the_subagent(staged, stage):
    session, _ = staged
    session.prompt("/permissions read-only")
    turn = Turn(session, stage)
    assert ask_as_subagent(stage, ASK).get("result", {}).get("outcome", {}).get("optionId") == "no"
    assert "error" in ask_as_subagent(stage, "fs/write_text_file")
    turn.finish()
    assert not session.sent(ASK) + session.sent("fs/write_text_file")


def test_among_several_turns_no_preset_is_guessed(staged, stage):
    lax, _ = staged
    lax.editor.answers[ASK] = {"outcome": {"outcome": "cancelled"}}
    lax.prompt("/permissions allow-all")
    turns = [Turn(lax, stage), Turn(lax.editor.new(), stage), Turn(lax.editor.new(), stage)]
    assert "yes" not in str(ask_as_subagent(stage, ASK).get("result"))
    for turn in turns:
        turn.finish()


@pytest.fixture(params=["unknown", "deleted"])
def gone(request, local):
    editor = local()
    if request.param == "unknown":
        return editor.session("no-such-session")
    session = editor.new()
    session.prompt("say Hello")
    session.call("session/delete")
    return session


def test_the_error_for_a_missing_session_is_one_that_clients_recognise(gone):
    opening = {"cwd": "/", "mcpServers": []}
    for method, params in [
        ("session/load", opening),
        ("session/resume", opening),
        ("session/fork", opening),
        ("session/prompt", {"prompt": [text_block("Hello")]}),
        ("session/set_mode", {"modeId": "edit"}),
        ("session/set_config_option", {"configId": "model", "value": "large"}),
        ("session.history", {}),
        ("command.execute", {"line": "/help"}),
        ("goal.create", {"objective": "Ship it"}),
    ]:
        error = gone.error(method, **params)
        assert (error["code"], error.get("data", {}).get("sessionId")) == (-32002, gone.id), method
        assert "not found" in error["message"].lower(), method


@pytest.mark.parametrize("method", ["session/delete", "session/close"])
def test_removing_a_session_that_is_gone_succeeds(gone, method):
    assert gone.call(method) == {}
    assert gone.editor.call("session/list")["sessions"] == []
