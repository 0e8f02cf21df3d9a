"""What the adapter itself says to an agent, and the agent's answer, is no part of the talk."""

import json

import pytest

from tests.real.agents import GEMINI, PI, VIBE
from tests.real.mock_model import text_of
from tests.real.recording import choose_plan_mode


def fork_with_a_goal(editor):
    """Its first prompt comes behind a hand-over and a runtime context."""
    parent = editor.new()
    parent.prompt("The word is aubergine.\nHello")
    parent.prompt("/goal Harvest the radishes")
    return editor.session(editor.load(parent, "session/fork").reply["sessionId"])


@pytest.mark.parametrize("agent", [PI])
def test_added_text_stands_apart_for_an_agent_that_runs_blocks_together(rig, agent):
    with rig.editor(agent) as editor:
        fork_with_a_goal(editor).prompt("My own words")

    text = json.loads(rig.asked("My own words"))["messages"][1]["content"]
    before, _, _ = text_of(text).partition("My own words")
    assert "aubergine" in before
    assert "radishes" in before
    assert "echo: Hello\n\n" in before
    assert before.endswith("\n\n")


@pytest.mark.parametrize("agent", [VIBE])
def test_added_text_is_never_shown_as_the_users(rig, agent):
    with rig.editor(agent) as editor:
        fork = fork_with_a_goal(editor)
        since = editor.mark()
        fork.prompt("My own words")
        live = fork.said(since, role="user")
        since = editor.mark()
        replayed = editor.load(fork).said(since, role="user")

    assert "aubergine" in rig.asked("My own words")
    assert live in ("", "My own words")
    assert replayed.endswith("/goal Harvest the radishesMy own words")


@pytest.mark.parametrize("agent", [GEMINI])
def test_the_answer_to_a_restored_mode_is_neither_shown_nor_logged(rig, agent):
    with rig.editor(agent) as editor:
        before = editor.new()
        choose_plan_mode(before, agent)
        before.prompt("Hello")
        logged = str(before.events()).count("[MODE_UPDATE]")

    with rig.editor(agent) as editor:
        after = editor.resume(before)
        after.prompt("Again")

        assert "Plan Mode" in rig.asked("Again")
        assert after.said() == "echo: Again"
        assert str(after.events()).count("[MODE_UPDATE]") == logged


@pytest.mark.parametrize("agent", [GEMINI])
def test_the_answer_to_the_mode_that_plan_sets_is_neither_shown_nor_logged(rig, agent):
    with rig.editor(agent) as editor:
        session = editor.new()
        session.prompt("/plan Think")

        assert "Plan Mode" in rig.asked("Think")
        assert "[MODE_UPDATE]" not in session.said() + str(session.events())
