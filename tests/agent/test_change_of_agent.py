"""Several agents in one process: `/agent`, its menu, and each agent's lifetime."""

import json
import os
import sys

import pytest

from tests.support.editor import SCRIPTED_AGENT, adapter_command, text_block, until

MENU = "adapter-agent"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def window(start, store, tmp_path):
    """Opens a window whose config has these entries: options of the scripted agent, or a table."""

    def open_window(*flags, agent=None, **entries):
        lines = []
        for name, entry in entries.items():
            table = entry if isinstance(entry, dict) else {"command": [*SCRIPTED_AGENT, *entry]}
            command = json.dumps([str(word) for word in table["command"]])
            lines += [f"[agents.{name}]", f"command = {command}", table.get("more", "")]
        (config := tmp_path / "config.toml").write_text("\n".join(lines))
        command = adapter_command(store, agent=agent, flags=["--config", config, *flags])
        editor = start(command, env={"PATH": os.defpath})
        editor.initialize()
        return editor

    return open_window


def named(name, *options):
    return ["--name", name, *options]


def options_of(holder):
    return {option["id"]: option["currentValue"] for option in holder["configOptions"]}


def served_by(session):
    session.prompt("say ok")
    return session.values()["requestContext"]["provider"]


def is_running(pid):
    return os.path.exists(f"/proc/{pid}")


def test_the_thread_goes_on_and_each_agent_gets_only_what_it_has_not_seen(window, tmp_path):
    started = tmp_path / "b.jsonl"
    editor = window("--agent", "a", a=named("A"), b=named("B", "--record", started))
    session, other = editor.new(), editor.new()
    session.prompt("say apple")
    assert session.prompt("/agent") == "- a (in use)\n- b"
    assert not started.exists()

    assert session.prompt("/agent b") == "b takes over from here."
    session.prompt("say banana")
    assert served_by(other) == "A"
    session.prompt("/agent a")

    recalled = session.prompt("recall")
    assert (recalled.count("say apple"), recalled.count("say banana")) == (1, 1)
    assert [data["entry"] for data in session.logged("agent/bind")] == ["a", "b"]


def test_the_menu_commands_and_options_follow_the_agent_in_every_window(window):
    entries = {
        "a": named("A", "--commands", "one"),
        "b": named("B", "--commands", "two", "--plan", "option"),
    }
    editor, second = (window("--agent", "a", **entries) for _ in range(2))
    session = editor.new()
    assert options_of(session.reply)[MENU] == "a"
    session.call("session/set_config_option", configId="model", value="large")
    session.prompt("say Hi")
    watched = second.resume(session)

    def choose(name):
        reply = session.call("session/set_config_option", configId=MENU, value=name)
        until(lambda: {"a": "one", "b": "two"}[name] in commands())
        return options_of(reply)

    def commands():
        listed = session.updates("available_commands_update")[-1]["availableCommands"]
        return {command["name"] for command in listed}

    options = choose("b")
    assert (options[MENU], options["model"], "collaboration_mode" in options) == (
        "b",
        "small",
        True,
    )
    assert "one" not in commands()
    second.wait_until(lambda: watched.updates("config_option_update"))
    assert options_of(watched.updates("config_option_update")[-1])[MENU] == "b"
    assert served_by(watched) == "B"

    assert choose("a")["model"] == "large"
    error = session.error("session/set_config_option", configId=MENU, value="c")
    assert (error["code"], error["message"]) == (-32602, "There is no agent 'c'. Choose from a, b.")


def test_a_choice_outlasts_a_restart_and_yields_only_to_a_forced_agent(window):
    entries = {"a": named("A"), "b": named("B")}
    session = window("--agent", "a", **entries).new()
    session.prompt("/agent b")
    session.editor.close()

    assert served_by(window("--agent", "a", **entries).load(session)) == "B"
    assert served_by(window(**entries).load(session)) == "B"
    assert served_by(window("--force-agent", "a", **entries).load(session)) == "A"
    forced = window(agent=SCRIPTED_AGENT, **entries).load(session)
    assert served_by(forced) == "scripted-agent"
    forced.prompt("/agent a")
    assert served_by(forced) == "A"

    orphan = window("--agent", "b", b=named("B")).load(session)
    assert served_by(orphan) == "B"
    assert len([text for text in orphan.notices() if "chosen the agent 'a'" in text]) == 1
    assert MENU not in options_of(orphan.reply)


def test_a_change_during_a_turn_takes_effect_after_it(window, tmp_path):
    editor = window("--agent", "a", a=named("A"), b=named("B", "--commands", "two"))
    session = editor.new()
    turn = session.hold_turn(then=f"wait {tmp_path}/go\nsay done")

    assert session.command("/agent b")["text"] == "b takes over after this turn."
    queued = session.start_prompt("say next")
    (tmp_path / "go").touch()

    assert [editor.result(id)["stopReason"] for id in (turn, queued)] == ["end_turn"] * 2
    said = [data["message"] for data in session.logged("assistant/message")]
    assert [message["source"]["provider"] for message in said] == ["A", "B"]


def test_the_session_stays_if_the_new_agent_will_not_start_or_needs_a_login(window):
    dies = [sys.executable, "-c", "import os, sys; sys.exit(os.environ['KEY'])"]
    editor = window(
        "--agent",
        "a",
        a=named("A"),
        gone={"command": ["/no/such/agent"]},
        dies={"command": dies, "more": 'env = {KEY = "hunter2-secret"}'},
        locked=named("L", "--auth"),
    )
    session = editor.new()
    session.prompt("say apple")

    for name, why in (("gone", "No such file"), ("dies", "status 1"), ("locked", "needs a login")):
        outcome = session.command(f"/agent {name}")
        assert outcome["kind"] == "error"
        assert why in outcome["text"]
        assert "The session stays with a." in outcome["text"]
    assert "say apple" in session.prompt("recall")
    assert not session.notices()
    assert "[redacted]" in editor.stderr
    assert "hunter2" not in editor.stderr + json.dumps(session.events())

    refusal = session.error("session/set_config_option", configId=MENU, value="locked")
    editor.call("authenticate", methodId=refusal["data"]["authMethods"][0]["id"])
    session.prompt("/agent locked")
    assert served_by(session) == "L"


def test_two_entries_for_one_program_never_share_one_of_its_sessions(window, tmp_path):
    same = ["--can", "resume", "--state", tmp_path / "state"]
    session = window(agent=[*SCRIPTED_AGENT, *map(str, same)]).new()
    session.prompt("say apple")
    session.editor.close()

    for name in ("work", "private", "work"):
        editor = window("--force-agent", name, work=same, private=same)
        session = editor.resume(session)
        session.prompt("say more")
        editor.close()

    session = window().session(session)
    assert [data.get("entry") for data in session.logged("agent/bind")] == [None, "private"]
    assert [data["entry"] for data in session.logged("agent/claim")] == ["work"]


def test_a_block_that_the_agent_in_use_cannot_take_gets_a_clear_message(window):
    session = window("--agent", "a", a=named("A"), b=named("B")).new()
    session.prompt("/agent b")
    sound = {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}

    error = session.error("session/prompt", prompt=[text_block("say Hi"), sound])

    assert error["message"].startswith("b takes no audio.")
    assert session.prompt("say Fine") == "Fine"


def test_an_entry_sets_the_size_of_its_hand_over(window):
    small = {"command": [*SCRIPTED_AGENT], "more": "hand_over_chars = 1000"}
    session = window("--agent", "a", a=named("A"), b=small).new()
    session.prompt("big 5000")
    session.prompt("/agent b")

    assert len(session.prompt("recall")) < 1500


@pytest.mark.parametrize("keeps", ["nothing", "work", "memory"])
def test_an_idle_agent_is_stopped_unless_that_would_lose_something(window, tmp_path, keeps):
    resumes = ["--can", "resume", "--state", tmp_path / "state"]
    first = named("A", *resumes * (keeps != "memory"))
    editor = window("--agent", "a", "--agent-idle-seconds", 1, a=first, b=named("B", *resumes))
    session, other = editor.new(), editor.new()
    pid = session.prompt("start-tool execute Serve\npid" if keeps == "work" else "pid")
    other.prompt("/agent b")
    others_pid = other.prompt("pid")

    until(lambda: not is_running(others_pid))

    if keeps == "nothing":
        until(lambda: not is_running(pid))
    assert (session.prompt("pid") == pid) == (keeps != "nothing")
    assert not session.notices()
