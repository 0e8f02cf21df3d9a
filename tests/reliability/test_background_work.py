"""Work that outlives its turn shows as running until it ends, and nothing of it is lost."""

import pytest

from tests.cli.command import AGENT
from tests.reliability.logs import faults, shown_call
from tests.reliability.puppet import Turn, output
from tests.support.editor import until


def statuses(session, call_id="build"):
    return [
        u["status"] for u in session.updates() if u.get("toolCallId") == call_id and "status" in u
    ]


def replayed(local, session):
    return shown_call(local(agent=None).load(session), "build")


def handed_over(local, session):
    return local("--name", "another").resume(session).prompt("recall")


def leave_running(session, stage, status="in_progress", **fields):
    turn = Turn(session, stage)
    turn.finish(turn.calls("build", title="Build", kind="execute", status=status, **fields))
    return turn


@pytest.mark.parametrize("pause", [0, 0.05])
def test_run_prints_the_end_of_an_answer_that_follows_the_reply(cli, pause):
    script = f"say HEAD-\nreply\nsleep {pause}\nsay TAIL"
    assert cli("run", script, *AGENT).stdout.strip() == "HEAD-TAIL"
    result = cli.object("run", script, *AGENT)
    assert result["text"] == "HEAD-TAIL"
    assert "TAIL" in str(cli.object("show", result["sessionId"])["messages"][1:])


@pytest.mark.parametrize("status", ["pending", "in_progress"])
def test_a_call_that_is_open_at_the_turns_end_is_continuing(staged, stage, local, cli, status):
    session, _ = staged
    leave_running(session, stage, status)
    assert set(statuses(session)) == {status}
    [result] = session.logged("tool/result")
    assert (result["continuing"], result["toolCall"]["status"]) == (True, status)
    assert "error" not in result
    assert not result["message"]["content"][0].get("isError")
    assert faults(session.events()) == []
    assert replayed(local, session)["status"] == status
    assert "fail" not in cli("show", session.id).stdout.lower()
    assert "fail" not in handed_over(local, session).lower()


@pytest.mark.parametrize("moment", ["between turns", "next turn"])
@pytest.mark.parametrize("end", ["completed", "failed"])
def test_an_amendment_brings_its_real_end(staged, stage, local, cli, end, moment):
    session, agent = staged
    turn = leave_running(session, stage)
    watcher = local(agent=None).load(session)
    ending = turn.calls("build", "tool_call_update", status=end, content=output("BUILT"))
    if moment == "next turn":
        Turn(session, stage).finish(ending)
    else:
        agent.send(ending)
    for window in (session, watcher):
        window.editor.wait_until(lambda window=window: "BUILT" in str(window.updates()))
        assert set(statuses(window)) == {"in_progress", end}
        assert statuses(window)[-1] == end
    assert session.logged("tool/amend")[-1]["toolCall"]["status"] == end
    assert replayed(local, session)["status"] == end
    told = handed_over(local, session)
    assert (told.count("BUILT"), "fail" in told.lower()) == (1, end == "failed")
    cli("verify")


def test_a_continuing_call_ends_with_its_agent(staged, stage, local):
    session, agent = staged
    leave_running(session, stage)
    assert "failed" not in statuses(session)
    agent.exit()
    until(lambda: statuses(session)[-1] == "failed")
    assert replayed(local, session)["status"] == "failed"


def test_no_call_shows_as_running_once_its_adapter_is_gone(staged, stage, local):
    session, _ = staged
    leave_running(session, stage)
    session.editor.kill()
    loaded = local(agent=None).load(session)
    until(lambda: statuses(loaded)[-1] == "failed")


@pytest.mark.parametrize("source", ["content", "editor's terminal", "agent's terminal"])
def test_the_output_of_a_command_that_ends_much_later_is_kept(staged, stage, local, source):
    session, agent = staged
    editor = session.editor
    terminal = [{"type": "terminal", "terminalId": "term-7"}]
    turn = leave_running(session, stage, **({} if source == "content" else {"content": terminal}))
    for number in range(2):
        calls = (turn.calls(f"{number}-{n}", title="Read", status="completed") for n in range(60))
        Turn(session, stage).finish(*calls)

    if source == "editor's terminal":
        editor.answers["terminal/output"] = {"output": "QUOKKA built", "truncated": False}
        agent.send(turn.asks("read", "terminal/output", terminalId="term-7"))
        stage.take(id="read")
    elif source == "agent's terminal":
        for data in ("QUOKKA ", "built"):
            meta = {"terminal_output": {"terminal_id": "term-7", "data": data}}
            agent.send(turn.calls("build", "tool_call_update", _meta=meta))
    else:
        agent.send(turn.calls("build", "tool_call_update", content=output("QUOKKA built")))
    agent.send(turn.calls("build", "tool_call_update", status="completed"))
    editor.wait_until(lambda: "completed" in statuses(session))

    call = replayed(local, session)
    assert (call["title"], call["status"]) == ("Build", "completed")
    assert call["content"] == output("QUOKKA built")
    assert editor.call("session.search", query="quokka built")["hits"]
    assert "QUOKKA built" in handed_over(local, session)


@pytest.mark.parametrize("in_own_window", [True, False])
@pytest.mark.parametrize("is_undone", [False, True])
def test_what_is_unsettled_between_turns_goes_with_the_rewound_turn(
    local, stage, cli, in_own_window, is_undone
):
    session = local(agent=stage.command).new()
    Turn(session, stage, "Stands").finish()
    (turn := Turn(session, stage, "Dropped")).finish()
    turn.agent.send(
        turn.calls("late", title="Late call", status="pending"), turn.says("Late words")
    )
    session.editor.wait_until(lambda: "Late words" in session.said())

    rewinding = session if in_own_window else local(agent=None).load(session)
    rewinding.prompt("/rewind")
    if is_undone:
        rewinding.prompt("/rewind undo")

    (turn := Turn(session, stage)).finish()
    replayed = local(agent=None).load(session)
    shown = cli("show", session.id).stdout
    for text in str(turn.prompt), str(replayed.updates()), shown:
        assert "Stands" in text
        assert (text.count("Late call"), text.count("Late words")) == (is_undone, is_undone)
    assert "No damage" in cli("verify").stdout
