"""Real agents under editors of both versions of ACP. Both edges must fit their schemas."""

import json
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from tests.real.agents import CLAUDE, CODEX, OPENCODE
from tests.real.editor import PERMISSION, pick
from tests.real.mock_model import CONTENT
from tests.real.tap import noted_in, tapped
from tests.support.editor import adapter_command
from tests.support.official import violations
from tests.support.versioned import VersionedEditor, screen, states

OPENING = "The word is aubergine.\nHello"
MID_TURN = "Now it is fennel.\nTurn left"


@contextmanager
def window(rig, agent, version, agents_version):
    """Claude can be told which version to know. Codex has to be held to one from outside."""
    folder = Path(tempfile.mkdtemp(dir=rig.store.parent))
    if agent is CLAUDE:
        agent = replace(agent, env=agent.env | {"CLAUDE_AGENT_ACP_PROTOCOL": f"v{agents_version}"})
    known = str(agents_version) if agent is CODEX else "12"
    behind = tapped(agent.command, folder, known)
    command = rig.prepared(agent, adapter_command(rig.store, agent=behind))
    with VersionedEditor(command, rig.project, version) as editor:
        editor.answers[PERMISSION] = partial(pick, "allow_once")
        editor.initialize()
        yield editor
    sent, received = noted_in(folder)
    while sent[1]["method"] == "initialize":  # it was refused
        del sent[0], received[0]
    assert received[0]["result"]["protocolVersion"] == agents_version
    assert violations(sent, received, agents_version) == []


def shown(editor, session, prompt):
    since = editor.mark()
    assert editor.turn(session, prompt) == "end_turn"
    return screen(session, since)


def work(rig, editor, session):
    target = rig.project / "out.txt"
    assert shown(editor, session, OPENING)[-1] == ("agent_message", "echo: Hello")

    since = editor.mark()
    *_, (_, status, _), _ = shown(editor, session, f"WRITE {target}")
    assert (status, target.read_text()) == ("completed", CONTENT)
    [asked] = session.sent(PERMISSION)
    content = [update.get("content") for update in session.updates(since=since)]
    assert CONTENT.strip() in str([content, asked])
    assert '"type": "diff"' in json.dumps([content, asked])
    if editor.version == 2:
        assert states(session, since) == ["running", "requires_action", "running", "idle"]

    *_, (_, status, output), _ = shown(editor, session, "SHELL echo $((6 * 7))nd")
    assert (status, "42nd" in output) == ("completed", True)

    begun = editor.begin(session, "SLOW")
    editor.wait_until(lambda: "tick" in session.said(begun[0]))
    session.cancel()
    assert editor.ending(session, begun) == "cancelled"


def prompt_in_mid_turn(rig, editor, session):
    """It joins the turn or waits for its end. An open question holds that turn until then."""
    del editor.answers[PERMISSION]
    since, _ = editor.begin(session, f"WRITE {rig.project}/later.txt")
    question = session.wait_for(PERMISSION, since)
    _, request = editor.begin(session, MID_TURN)
    session.call("session/status")
    editor.answer(question, pick("allow_once", question["params"]))

    editor.result(request)
    editor.wait_until(lambda: "echo: " in session.said(since))
    if editor.version == 2:
        editor.wait_until(lambda: states(session)[-1] == "idle")
        assert screen(session, since).count(("user_message", MID_TURN)) == 1
    assert (rig.project / "later.txt").exists()


@pytest.mark.parametrize(
    ("agent", "first", "then"),
    [
        pytest.param(agent, first, then, id="{}-{}{}-{}{}".format(agent.name, *first, *then))
        for agent in (CLAUDE, CODEX)
        for first, then in [((1, 2), (2, 1)), ((2, 2), (1, 2)), ((2, 1), (2, 2))]
    ]
    + [pytest.param(OPENCODE, (2, 1), (2, 1), id="opencode")],
)
def test_a_session_works_and_goes_on_after_a_restart_in_other_versions(rig, agent, first, then):
    """Each pair is the editor's version and the agent's."""
    with window(rig, agent, *first) as editor:
        session = editor.new()
        work(rig, editor, session)
        prompt_in_mid_turn(rig, editor, session)
        last_answer = screen(session)[-1]
        turns = len(session.events("turn/start"))

    with window(rig, agent, *then) as editor:
        session = editor.reopen(session)
        replayed = screen(session)
        assert shown(editor, session, "Which word?")[-1] == ("agent_message", "echo: Which word?")

        assert replayed[:2] == [("user_message", OPENING), ("agent_message", "echo: Hello")]
        write, shell, _ = (row for row in replayed if len(row) == 3)
        assert (write[1], shell[1], "42nd" in shell[2]) == ("completed", "completed", True)
        assert replayed.count(("user_message", MID_TURN)) == 1
        assert replayed[-1] == last_answer
        assert session.notices() == ["This turn was cancelled."], "and none of a hand-over"
        assert len(session.events("turn/start")) == turns + 1
    assert rig.asked("Which word?").count("aubergine") == 1
    assert rig.asked("Which word?").count("fennel") == 1
