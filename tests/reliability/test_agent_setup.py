"""What the editor has set up in the agent stays in force, and setting it up holds up nothing."""

import pytest

from tests.reliability.puppet import Turn, modes, select

GATEWAY = {"providerId": "main", "apiType": "openai", "baseUrl": "http://127.0.0.1:1/gateway"}
OTHER = GATEWAY | {"baseUrl": "http://127.0.0.1:1/other", "headers": {"x-key": "hunter2-quokka"}}
SET, DISABLE = "providers/set", "providers/disable"
MAIN, SPARE = {"providerId": "main"}, {"providerId": "spare"}
OPENERS = ("session/new", "session/load", "session/resume")
SERVER = {"name": "tools", "command": "/bin/tools", "args": [], "env": []}
MODELS = {"currentModelId": "a", "availableModels": [{"modelId": m, "name": m} for m in "ab"]}


def providers_at_first_session(agent):
    """By id: the params that are in force, or None for one that is disabled."""
    found = {}
    for message in agent.messages:
        if (method := message.get("method")) in OPENERS:
            break
        if method in (SET, DISABLE):
            found[message["params"]["providerId"]] = message["params"] if method == SET else None
    return found


@pytest.mark.parametrize(
    ("calls", "in_force"),
    [
        ([(SET, GATEWAY)], {"main": GATEWAY}),
        ([(SET, GATEWAY), (SET, OTHER), (DISABLE, SPARE)], {"main": OTHER, "spare": None}),
        ([(SET, GATEWAY), (DISABLE, MAIN)], {"main": None}),
        ([(SET, OTHER), (DISABLE, MAIN), (SET, GATEWAY)], {"main": GATEWAY}),
    ],
    ids=["set", "set-twice", "disabled", "set-again"],
)
def test_each_restarted_agent_has_the_editors_providers(local, stage, calls, in_force):
    stage.capabilities["providers"] = {}
    stage.answers |= {SET: dict, DISABLE: dict}
    editor = local(agent=stage.command)
    for method, params in calls:
        editor.call(method, **params)
    session = editor.new()
    for _ in range(2):
        Turn(session, stage).crash()
    Turn(session, stage).finish()
    assert [providers_at_first_session(agent) for agent in stage.agents] == [in_force] * 3
    assert "hunter2-quokka" not in str(session.events()) + editor.stderr


def test_a_provider_that_the_agent_refused_is_not_set_after_a_restart(staged, stage):
    session, agent = staged
    editor = session.editor
    taken, refused = editor.start(SET, **GATEWAY), editor.start(SET, **OTHER)
    agent.reply(stage.take(SET), {})
    agent.refuse(stage.take(SET), -32602)
    assert (editor.result(taken), editor.response(refused)["error"]["code"]) == ({}, -32602)
    stage.answers[SET] = dict
    Turn(session, stage).crash()
    Turn(session, stage).finish()
    assert providers_at_first_session(stage.agent) == {"main": GATEWAY}


def test_no_prompt_goes_to_a_restarted_agent_that_refuses_the_provider(staged, stage):
    session, _ = staged
    stage.answers[SET] = dict
    session.editor.call(SET, **GATEWAY)
    Turn(session, stage).crash()
    del stage.answers[SET]
    stage.answers["session/prompt"] = lambda: {"stopReason": "end_turn"}
    request = session.start_prompt("Go on.")
    asked = stage.take(SET)
    stage.agent.refuse(asked, -32602)
    assert "error" in session.editor.response(request)
    assert "session/prompt" not in [message.get("method") for message in stage.agent.messages]


def test_a_login_outlasts_a_restart_of_the_agent(local):
    editor = local("--auth")
    editor.call("authenticate", methodId="token")
    session = editor.new()
    editor.response(session.start_prompt("crash"))
    assert session.prompt("say again") == "again"


def test_a_logout_outlasts_a_restart_of_the_agent(staged, stage):
    session, _ = staged
    stage.answers |= {"authenticate": dict, "logout": dict}
    session.editor.call("authenticate", methodId="token")
    session.editor.call("logout")
    Turn(session, stage).crash()
    del stage.answers["session/new"]
    request = session.start_prompt("Go on.")
    asked = stage.take("session/new")
    stage.agent.refuse(asked, -32000)
    assert session.editor.response(request)["error"]["code"] == -32000
    assert "authenticate" not in [message.get("method") for message in stage.agent.messages]


@pytest.mark.parametrize("can", ["close", "resume", "load"])
@pytest.mark.parametrize("method", ["session/resume", "session/load"])
def test_servers_that_come_during_a_turn_are_there_in_the_next(
    local, received, tmp_path, method, can
):
    session = local("--can", can, "--state", tmp_path / "state", "--record", received.path).new()
    held = session.hold_turn(then=f"wait {tmp_path}/go")
    session.editor.load(session, method, mcpServers=[SERVER])
    (tmp_path / "go").touch()
    assert session.editor.result(held) == {"stopReason": "end_turn"}
    assert "working" in session.prompt("recall")
    openings = [message for message in received.messages() if message.get("method") in OPENERS]
    assert openings[-1]["params"]["mcpServers"] == [SERVER]


@pytest.fixture
def adjustable(local, stage):
    options = [select("effort", "low", "high")]
    stage.offer(modes=modes("default", "edit", "plan"), models=MODELS, configOptions=options)
    return local(agent=stage.command).new()


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("session/set_mode", {"modeId": "edit"}),
        ("session/set_model", {"modelId": "b"}),
        ("session/set_config_option", {"configId": "effort", "value": "high"}),
    ],
    ids=["mode", "model", "option"],
)
def test_a_setting_that_the_agent_never_answers_holds_up_no_prompt(
    adjustable, stage, method, params
):
    request = adjustable.start(method, **params)
    unanswered = stage.take(method)
    Turn(adjustable, stage).finish()
    stage.agent.refuse(unanswered, -32602)
    Turn(adjustable, stage).finish()
    adjustable.editor.response(request)
    replies = [m for m in adjustable.editor.received if "method" not in m and m["id"] == request]
    assert len(replies) == 1


@pytest.mark.parametrize("cause", ["plan", "restart"])
def test_nor_does_one_that_the_adapter_itself_asks_for(adjustable, stage, cause):
    if cause == "plan":
        adjustable.prompt("/plan")
    else:
        stage.answers["session/set_mode"] = dict
        adjustable.call("session/set_mode", modeId="edit")
        Turn(adjustable, stage).crash()
        del stage.answers["session/set_mode"]
    Turn(adjustable, stage).finish()
    assert stage.take("session/set_mode")
