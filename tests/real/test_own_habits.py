"""What agents do with no adapter in front. The adapter relies on it, so a new pin must keep it."""

import pytest

from tests.real.agents import CLAUDE, CODEX, OPENCODE
from tests.real.mock_model import CONTENT, THOUGHT
from tests.support.editor import text_block


@pytest.mark.parametrize("agent", [CLAUDE, CODEX, OPENCODE])
def test_a_session_is_listed_and_replays_block_by_block_with_its_terminal_turns(rig, agent):
    with rig.editor(agent, alone=True) as editor:
        session = editor.new()
        session.prompt([text_block("The word is aubergine.\n\n"), text_block("THINK")])

    assert rig.in_terminal(agent, "In the terminal", session.id) == "echo: In the terminal"

    assert "aubergine" in rig.asked("In the terminal")
    assert [row["sessionId"] for row in rig.own_sessions(agent)] == [session.id]
    with rig.editor(agent, alone=True) as editor:
        session = editor.load(session)
    chunks = session.updates("user_message_chunk")
    texts = [chunk["content"]["text"] for chunk in chunks]
    assert texts == ["The word is aubergine.\n\n", "THINK", "In the terminal"]
    assert chunks[0]["messageId"] == chunks[1]["messageId"] != chunks[2]["messageId"]
    assert [u["content"]["text"] for u in session.updates("agent_thought_chunk")] == [THOUGHT]


@pytest.mark.parametrize("agent", [CLAUDE, CODEX])
def test_a_subagent_works_in_a_child_session_if_the_editor_takes_those(rig, agent):
    target = rig.project / "out.txt"
    with rig.editor(agent, alone=True, capabilities={"subagents": {}}) as editor:
        parent = editor.new()
        parent.prompt(f"DELEGATE WRITE {target}")
        child = editor.session(parent.updates("subagent_update")[0]["sessionId"])
        editor.wait_until(lambda: child.said() == "The tool has answered.")

    assert target.read_text() == CONTENT


@pytest.mark.parametrize("agent", [CLAUDE, CODEX])
def test_a_background_command_ends_after_its_turn(rig, agent):
    gate = rig.project / "gate"
    with rig.editor(agent, alone=True) as editor:
        session = editor.new()
        session.prompt(f"BACKGROUND until test -e {gate}; do sleep 0.1; done")
        since = editor.mark()
        gate.touch()

        editor.wait_until(lambda: "terminal_exit" in str(session.updates(since=since)))
