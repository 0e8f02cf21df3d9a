"""Agents differ on what the tokens of a reply cover. The mock model counts 100 for each request."""

import pytest

from tests.real.agents import CLAUDE, DEEPAGENTS, KIMI, OPENCODE, PI, QWEN


def test_totals_are_right_across_a_restart(rig, agent):
    with rig.editor(agent) as editor:
        session = editor.new()
        session.prompt("One request")
    with rig.editor(agent) as editor:
        session = editor.load(session)
        session.prompt("SHELL echo two requests")
        session.prompt("One more")
        values = session.values()

    totals = values["totals"]
    counted = totals["tokens"]["input"], totals.get("unknown", {"tokens": 0})["tokens"]
    if agent in (DEEPAGENTS, KIMI, PI, QWEN):
        assert counted == (0, 3)
    else:
        assert counted == ((300, 3) if agent is OPENCODE else (400, 0))
    assert totals["turns"] == 3
    if agent is CLAUDE:  # its running total outlasts the restart
        assert totals["cost"] == {"USD": pytest.approx(values["usage"]["cost"]["amount"])}
