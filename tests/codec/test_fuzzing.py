"""A member of the wrong type costs at most its own update."""

import json
import random

import pytest

from acp_adapter.codec.v2.encoder import Encoder
from tests.cli.command import Command
from tests.codec.test_translation import ODD, TERMINAL, Agent, call, said, state, update
from tests.support.editor import adapter_command, text_block, until
from tests.support.versioned import VersionedEditor

MISSING = object()
WRONG = [MISSING, None, True, 7, "", "\ud83d", [], [7], [{}], {}, {"type": []}]

PATCH = {"format": "git_patch", "text": '--- "/p/\\303"\n+++ /p/a\n@@ -1 +1 @@\n-old\n+new\n'}
CHANGES = [{"operation": "move", "path": "/p/a", "oldPath": "/p/b"}]
OPTION = {"type": "select", "name": "M", "currentValue": "a", "options": [{"value": "a"}]}
COMMAND = {"name": "c", "description": "", "input": {"type": "text", "hint": "h"}}
REPORT = {"terminal_id": "t", "data": "out", "exit_code": 0}
ALIKE = [
    said("Text"),
    update("user_message_chunk", messageId="u", content=text_block("Text")),
    update("subagent_update", sessionId="child", title="Scout", state={"state": "running"}),
    update("cursor_update", cursorId="x", anchor={"type": "user_message", "messageId": "u"}),
    update("available_commands_update", availableCommands=[COMMAND]),
    update("config_option_update", configOptions=[{**OPTION, "id": "m", "configId": "m"}]),
]
SOUND = {
    1: [
        *ALIKE,
        {**call(title="T", content=[TERMINAL], status="failed"), "sessionUpdate": "tool_call"},
        call(content=[{"type": "diff", "path": "/p/a", "oldText": "old", "newText": "new"}]),
        call(_meta=dict.fromkeys(("terminal_info", "terminal_output", "terminal_exit"), REPORT)),
        update("plan", entries=[{"content": "A", "priority": "low", "status": "pending"}]),
        update("current_mode_update", currentModeId="plan"),
    ],
    2: [
        *ALIKE,
        *ODD[:-1],
        call(content=[{"type": "diff", "changes": CHANGES, "patch": PATCH}]),
        update("terminal_update", terminalId="t", output={"data": "b3V0"}),
    ],
}
FAILURE = state("idle", stopReason="error", error={"code": 1, "message": "No"})


def spoiled(value):
    """The value, each time with another of its members wrong."""
    for place in value if isinstance(value, dict) else range(len(value)):
        inner = value[place]
        for wrong in [*WRONG, *(spoiled(inner) if isinstance(inner, dict | list) else ())]:
            copy = value.copy()
            copy[place] = wrong
            if wrong is MISSING:
                del copy[place]
            yield copy


def all_spoiled(updates):
    return [each for sound in updates for each in spoiled(sound)]


def test_the_decoder_goes_on_after_any_update():
    question = {"sessionId": "s", "title": "May I?", "options": []}
    for wrong in all_spoiled([*SOUND[2], FAILURE]):
        agent, encoder = Agent(unknown_values=True), Encoder(list)
        agent.send(call(content=[TERMINAL]), wrong)
        for logged in agent.logged:
            list(encoder.relayed(*logged))
        assert isinstance(encoder.state()["state"], str), wrong
        assert isinstance(encoder.state().get("background", []), list), wrong
        agent.logged.clear()

        agent.prompt()({"messageId": "theirs"})
        agent.send(state("running"), said("On", id="next"), state("idle"))

        assert agent.endings == [{"stopReason": "end_turn"}], wrong
        assert said("On", id="next") in [logged for logged, _ in agent.logged]
        assert agent.decoder.permission(question, None)["toolCall"]["toolCallId"]


def test_the_encoder_goes_on_after_any_update():
    encoder = Encoder(list)
    for wrong in all_spoiled(SOUND[1]):
        lines = encoder.chunks(json.dumps(wrong).encode(), 1).split(b"\n")
        assert all(isinstance(json.loads(line), dict) for line in lines if line)
        made = [*encoder.encoded(encoder.replayed([wrong, said("On", id="next")]))]
        assert made[-1] == said("On", id="next"), wrong


def test_any_permission_request_is_translated():
    options = [{"optionId": "o", "name": "Yes", "kind": "allow_once"}]
    subject = {"type": "tool_call", "toolCall": SOUND[2][-2]}
    for wrong in spoiled({"title": "T", "subject": subject, "options": options}):
        assert Agent().decoder.permission(wrong, None)["toolCall"]["toolCallId"]
    for wrong in spoiled({"toolCall": SOUND[1][-4], "_original": {}}):
        asked = Encoder(list).request("session/request_permission", {**wrong, "sessionId": "s"})
        assert asked["sessionId"] == "s"


@pytest.mark.parametrize(("version", "agent"), [(1, 2), (2, 1), (2, 2)])
def test_a_session_goes_on_and_replays_after_many_of_them(tmp_path, version, agent):
    wrong = random.Random(version).sample(all_spoiled(SOUND[agent]), 300)
    wrong.append({**ALIKE[2], "sessionId": "\ud83d"})
    script = "".join(f"update {json.dumps(each)}\n" for each in wrong)
    command = adapter_command(tmp_path / "store", ["--protocol", agent])
    with VersionedEditor(command, tmp_path, version) as editor:
        editor.initialize()
        session = editor.new()
        editor.result(editor.begin(session, script)[1])
        until(lambda: session.logged("turn/end"))
        editor.reopen(session)
        editor.received.clear()  # what was wrong has been passed on

        assert editor.turn(session, "say On.") == "end_turn"
        assert session.said() == "On."
        assert [data["reason"]["kind"] for data in session.logged("turn/end")] == ["completed"] * 2
        session.call("session/close")
        editor.received.clear()
    Command(tmp_path / "store", tmp_path)("verify")
