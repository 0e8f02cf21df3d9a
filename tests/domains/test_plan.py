import json

import pytest

ALLOW = {"outcome": {"outcome": "selected", "optionId": "yes"}}


def plan(session):
    value = session.values()["plan"]
    return value["active"], value["pending"]


def agent_mode(session):
    settings = json.loads(session.prompt("settings"))
    return settings["mode"] or settings["options"]["collaboration_mode"]


@pytest.mark.parametrize("where", ["mode", "option"])
def test_a_pending_request_survives_a_restart_and_takes_effect_at_the_next_turn(window, where):
    first = window("--plan", where)
    session = first.new()
    assert session.prompt("/plan") == "Plan mode is on from the next turn."
    first.kill()
    session = window("--plan", where).load(session)
    assert plan(session) == (False, True)
    assert agent_mode(session) == "plan"
    assert plan(session) == (True, False)
    assert session.logged("plan/mode") == [{"active": True}]
    assert "plan" in str(session.updates("current_mode_update", "config_option_update")[-1])


def test_leaving_restores_the_mode_before_even_after_a_restart(window):
    first = window()
    session = first.new()
    session.call("session/set_mode", modeId="edit")
    session.prompt("/plan say planning")
    first.close()
    session = window().resume(session)
    assert session.reply["modes"]["currentModeId"] == "plan"
    session.prompt("/plan off")
    assert agent_mode(session) == "edit"
    assert plan(session) == (False, False)


def test_it_follows_the_editor_and_the_agent(window):
    first = window("--plan", "option")
    session = first.new()
    session.call("session/set_config_option", configId="collaboration_mode", value="plan")
    assert plan(session) == (True, False)
    session.prompt("mode default")
    assert plan(session) == (False, False)
    first.close()
    assert agent_mode(window("--plan", "option").resume(session)) == "default"


def test_a_request_in_mid_turn_waits_for_the_next(window):
    session = window().new()
    turn = session.hold_turn()
    session.command("/plan")
    session.cancel()
    session.editor.result(turn)
    assert plan(session) == (False, True)


def test_each_windows_agent_keeps_to_the_sessions_mode(window):
    here = window().new()
    here.prompt("/plan say planning")
    there = window().resume(here)
    there.prompt("/plan off")
    assert (agent_mode(there), agent_mode(here)) == ("default", "default")


def test_an_agent_with_no_plan_mode_is_instructed_and_refused(window, received):
    editor = window("--plan", "none", "--record", received.path)
    editor.answers |= {"session/request_permission": ALLOW, "fs/write_text_file": {}}
    session = editor.new()
    assert session.prompt("/plan ask edit Change") == "rejected"
    assert "Plan mode is on" in received.prompts()[0][0]
    assert "refused" in session.prompt("write /a.txt text")
    assert session.prompt("ask read Look") == "allowed"
    session.prompt("/plan off")
    assert session.prompt("write /a.txt text") == "written"
    assert "context: none" in received.prompts()[-1][0]


@pytest.mark.parametrize("where", ["none", "mode"])
def test_an_option_shows_plan_mode_while_the_adapter_stands_in_for_it(window, where):
    def shown(carrier):
        return [o["currentValue"] for o in carrier["configOptions"] if o["id"] == "emulated-plan"]

    session = window("--plan", where).new()
    assert shown(session.reply) == []
    session.prompt("/plan say Planned")
    expected = ["on"] if where == "none" else []
    assert shown([session.reply, *session.updates("config_option_update")][-1]) == expected
    assert shown(window("--plan", where).load(session).reply) == expected
    off = session.call("session/set_config_option", configId="emulated-plan", value="off")
    assert (shown(off), plan(session)) == ([], (False, False))
