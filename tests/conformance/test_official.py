import pytest

from tests.support.official import violations


def update(kind, **fields):
    params = {"sessionId": "s", "update": {"sessionUpdate": kind, **fields}}
    return {"method": "session/update", "params": params}


DIFF = {"type": "diff", "changes": [], "path": "/a", "newText": ""}
OPTION = {"id": "a", "configId": "a", "name": "A", "type": "boolean", "currentValue": True}


@pytest.mark.parametrize(
    "message",
    [
        update("tool_call", toolCallId="c", title="A"),
        update("plan", entries=[]),
        update("current_mode_update", currentModeId="plan"),
        update("agent_message_chunk", content={"type": "text", "text": "a"}),
        update("tool_call_update", toolCallId="c", content=[DIFF]),
        update("config_option_update", configOptions=[OPTION]),
        {"id": 1, "method": "fs/read_text_file", "params": {"sessionId": "s", "path": "/a"}},
    ],
)
def test_what_only_version_1_has_is_a_violation_of_2(message):
    assert violations([], [message], 1) == []
    assert violations([], [message], 2)


def test_extensions_pass():
    assert violations([{"id": 1, "method": "session.history"}], [update("_own")], 2) == []


def test_a_result_is_checked_by_the_method_of_the_other_sides_request():
    params = {"sessionId": "s", "prompt": [{"type": "text", "text": "a"}]}
    sent = [{"id": 1, "method": "session/prompt", "params": params}]
    received = [{"id": 1, "method": "_own"}, {"id": 1, "result": {"messageId": "m"}}]
    assert violations(sent, received, 2) == []
    assert "stopReason" in violations(sent, received, 1)[0]
