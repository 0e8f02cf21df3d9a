import os
import sys

import pytest

from tests.cli.command import sqlite_only
from tests.support.editor import text_block, until
from tests.support.shared import ROOT

pytestmark = sqlite_only


def flags(name):
    return ["--plugin", ROOT / "examples" / "plugins" / f"{name}.py"]


def test_a_budget_stops_the_turn_and_refuses_prompts_until_it_is_raised(window):
    first = window(flags=flags("budget")).new()
    assert first.prompt("/budget 0.50") == "The budget is 0.5 USD."
    assert "Give an amount" in first.prompt("/budget nan")
    assert first.prompt("cost 49\nsay within") == "within"
    assert first.editor.result(first.start_prompt("cost 60\nwait"))["stopReason"] == "cancelled"
    reason = "This session has cost 0.6 USD of its 0.5. Raise that with /budget."
    assert first.notices() == [reason]
    first.editor.close()

    session = window(flags=flags("budget")).resume(first)
    assert session.error("session/prompt", prompt=[text_block("say no")])["message"] == reason
    assert session.prompt("/budget off") == "There is no budget."
    assert session.prompt("say again") == "again"


@pytest.mark.skipif(sys.platform == "darwin", reason="it stands in for notify-send")
def test_a_notification_comes_when_a_turn_waits_for_the_user_and_when_it_ends(window, tmp_path):
    shown, program = tmp_path / "shown", tmp_path / "notify-send"
    program.write_text(f'#!/bin/sh\necho "$1|$2|$3" >> "{shown}"\n')
    program.chmod(0o755)
    shown.touch()
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    session = window(flags=flags("notify"), env={"PATH": path}).new()

    def lines(count):
        until(lambda: shown.read_text().count("\n") >= count)
        return shown.read_text().splitlines()

    def line(news):
        return f"--|{news}: {tmp_path.name}|-u &lt;b&gt;$(x)"

    for prompt in "/rename -u <b>$(x)", "/permissions allow-all", "ask edit Go", "/permissions ask":
        session.prompt(prompt)
    assert lines(1) == [line("Done")]
    session.start_prompt("ask edit Go")
    assert lines(2)[1:] == [line("Waiting for you")]
    session.cancel()
    assert lines(3)[2:] == [line("Cancelled")]
