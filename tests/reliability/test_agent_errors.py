"""An agent's failure reaches the editor, the log and `run` with all that the agent said of it."""

import json

import pytest

from tests.reliability.logs import endings, faults
from tests.reliability.puppet import Turn, line
from tests.support.editor import PATIENCE

DATA = [{"details": "QUOTA-SPENT"}, "QUOTA-SPENT", {"error": {"causes": ["QUOTA-SPENT", 429]}}]
ASKING_PLUGIN = """
async def ask(call):
    return (await call.prompt(call.args)).text

def setup(host):
    host.commands.register("ask", "", ask)
"""


@pytest.mark.parametrize("reason", ["error", "_vendor_limit", "END_TURN", 7])
def test_a_turn_that_stops_for_no_standard_reason_is_an_error(staged, stage, reason):
    session, agent = staged
    turn = Turn(session, stage)
    agent.send(turn.says("Half"), turn.ending(reason))
    assert session.editor.response(turn.request).get("result") != {"stopReason": "end_turn"}
    [ended] = session.logged("turn/end")
    assert ended["reason"]["kind"] == "error"
    assert ended["reason"]["error"]["message"]
    Turn(session, stage).finish()
    assert endings(session.events()) == ["error", "completed"]


def test_the_data_of_a_failed_prompt_is_in_the_reply_and_the_log(staged, stage):
    session, _ = staged
    for data in DATA:
        turn = Turn(session, stage)
        stage.agent.refuse(turn.prompt, -32042, message="Internal error", data=data)
        assert session.editor.response(turn.request)["error"]["data"] == data
        assert "QUOTA-SPENT" in json.dumps(session.logged("turn/end")[-1])


@pytest.mark.parametrize("data", DATA, ids=["details", "text", "nested"])
@pytest.mark.parametrize("method", ["session/new", "session/prompt"])
def test_run_prints_the_data_of_an_error(cli, stage, method, data):
    stage.answers.pop(method, None)
    with cli.running("run", "Go on.", "--", *stage.command) as job:
        request = stage.take(method)
        stage.agent.refuse(request, -32603, message="Internal error", data=data)
        assert job.wait(PATIENCE) == 1
    assert "QUOTA-SPENT" in job.err


def test_a_secret_in_the_data_of_an_error_is_not_logged(local, stage):
    secret = {"name": "TOKEN", "value": "hunter2-quokka"}
    server = {"name": "tools", "command": "/bin/tools", "args": [], "env": [secret]}
    session = local(agent=stage.command).new(mcpServers=[server])
    turn = Turn(session, stage)
    stage.agent.refuse(turn.prompt, -32603, data={"details": ["QUOTA-SPENT for hunter2-quokka"]})
    session.editor.response(turn.request)
    logged = json.dumps(session.events())
    assert "QUOTA-SPENT" in logged
    assert "hunter2-quokka" not in logged + session.editor.stderr


@pytest.mark.parametrize("refused", ["session/prompt", "session/new"])
@pytest.mark.parametrize("command", ["/plan Tidy up", "/compact", "/ask Why?"])
def test_a_command_that_meets_a_missing_login_fails_as_a_prompt_does(
    local, stage, tmp_path, command, refused
):
    (tmp_path / "asking.py").write_text(ASKING_PLUGIN)
    session = local(agent=stage.command, flags=["--plugin", "asking.py"]).new()
    Turn(session, stage).finish()
    if refused == "session/new":
        Turn(session, stage).crash()
        del stage.answers["session/new"]
    request = session.start_prompt(command)
    error = {"code": -32000, "message": "Log in.", "data": {"methods": ["token"]}}
    asked = stage.take(refused)
    stage.agent.send(line(id=asked["id"], error=error))
    assert session.editor.response(request).get("error") == error
    assert [done["kind"] for done in session.logged("command/done")] == ["error"]
    assert faults(session.events()) == []
