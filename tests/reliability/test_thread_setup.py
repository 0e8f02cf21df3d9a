"""A thread's commands, modes and parameters work as its editor expects, or are refused aloud."""

import re

import pytest

from tests.reliability.logs import answers
from tests.reliability.puppet import Turn, modes, select
from tests.support.editor import text_block, until

AGENT_MODE, PLAN_MODE = (
    f"https://agentclientprotocol.com/protocol/session-modes#{name}" for name in ("agent", "plan")
)
SYSTEM_PROMPT = {"mode": "override", "content": [text_block("Be brief.")]}
OPENERS = ("session/new", "session/load", "session/resume")


@pytest.mark.parametrize("method", ["session/load", "session/resume"])
def test_the_commands_are_listed_again_for_an_editor_that_missed_them(local, method):
    session = local("--commands", "review").new()
    session.prompt("say Hello")
    session = local("--commands", "review").load(session, method)
    since = session.editor.mark()

    def whole_lists():
        updates = session.updates("available_commands_update", since=since)
        names = ({command["name"] for command in u["availableCommands"]} for u in updates)
        return sum(listed >= {"rename", "review"} for listed in names)

    session.editor.wait_until(lambda: whole_lists() >= 3)
    assert not session.logged("acp/update")[1:]


@pytest.mark.parametrize("offered_as", ["mode", "option"])
def test_a_plan_mode_that_is_named_by_a_url_is_recognised(local, stage, offered_as):
    option = select("mode", AGENT_MODE, PLAN_MODE, category="mode")
    if offered_as == "mode":
        stage.offer(modes=modes(AGENT_MODE, PLAN_MODE))
        method, name, params = "session/set_mode", "modeId", {}
    else:
        stage.offer(configOptions=[option])
        method, name, params = "session/set_config_option", "value", {"configId": "mode"}

    def chosen():
        return [m["params"][name] for m in stage.agent.messages if m.get("method") == method]

    def options():
        return {"configOptions": [option | {"currentValue": chosen()[-1]}]}

    stage.answers[method] = dict if offered_as == "mode" else options
    session = local(agent=stage.command).new()
    for command in ("/plan", "/plan off"):
        session.prompt(command)
        turn = Turn(session, stage)
        turn.finish()
        assert turn.prompt["params"]["prompt"] == [text_block("Go on.")]
    assert chosen() == [PLAN_MODE, AGENT_MODE]
    for mode in (PLAN_MODE, AGENT_MODE):
        session.call(method, **params, **{name: mode})
        assert session.values()["plan"] == {"active": mode == PLAN_MODE, "pending": False}


@pytest.mark.parametrize("can", ["nothing", "load", "resume"])
@pytest.mark.parametrize("method", ["session/load", "session/resume"])
def test_a_system_prompt_that_the_agent_refuses_fails_the_opening(local, stage, method, can):
    offered = {"systemPrompt": {}} | ({"resume": {}} if can == "resume" else {})
    stage.capabilities |= {"loadSession": can == "load", "sessionCapabilities": offered}
    session = local(agent=stage.command).new()
    Turn(session, stage).finish()
    session.editor.close()

    opened = stage.answers.pop("session/new")
    editor = local(agent=stage.command)
    params = {"cwd": editor.cwd, "mcpServers": [], "systemPrompt": SYSTEM_PROMPT}
    request = editor.session(session).start(method, **params)

    def refuse_until_answered():
        for opener in {message.get("method") for message in list(stage.received)} & set(OPENERS):
            asked = stage.take(opener)
            if asked["params"].get("systemPrompt") == SYSTEM_PROMPT:
                stage.agent.refuse(asked, -32602, message="No override.")
            else:
                stage.agent.reply(asked, opened())
        return [m for m in editor.received if "method" not in m and m["id"] == request]

    [response] = until(refuse_until_answered)
    assert response.get("error") == {"code": -32602, "message": "No override."}


def test_a_fork_at_an_unknown_cursor_is_refused(local):
    session = local().new()
    session.prompt("say One")
    assert session.error("session/fork", cwd="/", cursorId="unknown")["code"] == -32602
    assert len(session.editor.call("session/list")["sessions"]) == 1


@pytest.mark.parametrize("seen", ["live", "in replay"])
def test_a_fork_at_a_message_copies_only_up_to_it(local, seen):
    def open_window():
        return local("--can", "fork", capabilities={"session": {"cursors": {}}})

    session = open_window().new()
    session.prompt("say-cursor first One")
    session.prompt("say-cursor second Two")
    if seen == "in replay":
        session = open_window().load(session)
    [message] = [u for u in session.updates("agent_message_chunk") if "One" in str(u["content"])]
    after = {"type": "agent_message", "messageId": message["messageId"], "position": "after"}
    cursors = [u["cursorId"] for u in session.updates("cursor_update") if u.get("anchor") == after]
    assert cursors
    reply = session.call("session/fork", cwd="/", mcpServers=[], cursorId=cursors[0])
    fork = session.editor.session(reply["sessionId"])
    assert answers(fork.events()) == ["One"]
    assert "Two" not in fork.prompt("recall")


def test_a_fork_at_a_message_as_jetbrains_names_it_copies_only_up_to_it(local):
    def at(message_id):
        fork = {"version": 1, "messageId": message_id}
        return {"cwd": "/", "mcpServers": [], "_meta": {"jetbrains": {"air": {"fork": fork}}}}

    session = local("--can", "fork").new()
    session.prompt("say-cursor first One")
    session.prompt("say Two")
    first = session.updates("agent_message_chunk")[0]["messageId"]
    fork = session.editor.session(session.call("session/fork", **at(first))["sessionId"])
    assert answers(fork.events()) == ["One"]
    assert session.error("session/fork", **at("unknown"))["code"] == -32602


def test_a_new_thread_that_is_set_to_allow_all_says_so(local):
    def says_so(session):
        return re.search("allow.all", str(session.updates("agent_message_chunk")), re.IGNORECASE)

    editor = local()
    lax, usual = editor.new(), editor.new()
    for session, preset in [(lax, "allow-all"), (usual, "ask")]:
        session.call("session/set_config_option", configId="permissions", value=preset)
        assert session.prompt("say Hello") == "Hello"
    assert says_so(lax)
    assert says_so(local(agent=None).load(lax))
    assert not usual.notices()
