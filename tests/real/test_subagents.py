"""Real agents' child sessions behind the adapter."""

import pytest

from tests.real.agents import CLAUDE, CODEX

OFFER = {"subagents": {}}
ANSWER = "The tool has answered."


@pytest.mark.parametrize("agent", [CLAUDE, CODEX])
def test_a_subagent_works_live_and_is_there_in_replay(rig, agent):
    target = rig.project / "out.txt"
    with rig.editor(agent, capabilities=OFFER) as editor:
        parent = editor.new()
        parent.prompt(f"DELEGATE WRITE {target}")
        child = editor.session(parent.updates("subagent_update")[0]["sessionId"])
        editor.wait_until(lambda: child.said() == ANSWER)
    assert target.exists()

    with rig.editor(agent, capabilities=OFFER) as editor:
        replayed = editor.load(parent)
        assert replayed.updates("subagent_update")[0]["sessionId"] == child.id
        assert editor.session(child).said() == ANSWER
        assert editor.session(child).updates("tool_call")
        messages = replayed.updates("session_message")
        assert {m.get("senderSessionId") for m in messages} - {child.id, None} == {parent.id}
