"""Agents that treat their output, or the user's terminal, as a terminal program would."""

import os
import pty
import sys

import pytest

from tests.reliability.logs import answers
from tests.reliability.puppet import Turn

SEQUENCES = {
    "title": b"\x1b]0;Working\x07",
    "title ended by ST": b"\x1b]2;Working\x1b\\",
    "title with JSON": b'\x1b]0;{"id": 1} caf\xc3\xa9\x07',
    "several": b"\x1b]0;One\x07\x1b]9;4;3\x07\x1b[?25l\x1b[0m",
}
WITH_TERMINAL = """
import os, sys
os.setsid()
os.set_inheritable(os.open(sys.argv[1], os.O_RDWR), True)  # it becomes the controlling terminal
os.execv(sys.argv[2], sys.argv[2:])
"""
USING_TERMINAL = """
import subprocess
from acp_conformance.agent import main, script

@script.step("shell", script.TEXT)
def shell(turn, command):
    turn.say("failed" if subprocess.run(command, shell=True).returncode else "worked")

main()
"""


def test_a_window_title_before_each_line_changes_nothing(local):
    session = local("--window-title").new()
    assert session.prompt("stream 3\ntool read Look") == "w0 w1 w2 "
    assert "\\x1b" not in str(session.editor.received)


@pytest.mark.parametrize("sequence", SEQUENCES.values(), ids=SEQUENCES)
def test_control_sequences_ahead_of_a_message_are_dropped(staged, stage, sequence):
    session, agent = staged
    turn = Turn(session, stage)
    text = "A title is set by \x1b]0;TEXT\x07."
    agent.send(sequence, b"\n", sequence, turn.says(text), sequence, turn.ending())
    assert session.editor.result(turn.request) == {"stopReason": "end_turn"}
    assert answers(session.events()) == [session.said()] == [text]


@pytest.fixture
def terminal():
    ours, theirs = pty.openpty()
    yield os.ttyname(theirs)
    os.close(theirs)
    os.close(ours)


@pytest.mark.skipif(sys.platform != "linux", reason="only there does opening a terminal take it")
@pytest.mark.parametrize("command", ["head -n 1 /dev/tty", "stty -echo < /dev/tty"])
def test_an_agent_that_uses_the_users_terminal_does_not_stop_for_good(terminal, local, command):
    under = [sys.executable, "-c", WITH_TERMINAL, terminal]
    session = local(under=under, agent=[sys.executable, "-c", USING_TERMINAL]).new()
    response = session.editor.response(session.start_prompt(f"shell {command}"))
    if "error" in response:
        assert any(word in response["error"]["message"] for word in ("terminal", "tty"))
    else:
        assert session.said() in (["failed", "worked"] if "stty" in command else ["failed"])
    assert session.prompt("say Again") == "Again"
    assert session.editor.close() == 0
