"""The main job with nothing of ours but the adapter: acpx -> acp-adapter -> claude-agent-acp."""

import json
import shlex

import pytest

from tests.real.agents import CLAUDE
from tests.real.mock_model import CONTENT, TODOS
from tests.support.editor import ADAPTER


def acpx(rig, *arguments):
    """Its output, which `pytest -s` shows. `sessions close` ends its background process."""
    agent = shlex.join(rig.behind_adapter(CLAUDE))
    output = rig.run(CLAUDE, "acpx", "--agent", agent, "--approve-all", "--ttl", "60", *arguments)
    print(f"$ acpx {shlex.join(arguments)}\n{output}")
    return output


def ask_a_second_adapter(rig, method, **params):
    """A process with no agent, and no `initialize`."""
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    output = rig.run(CLAUDE, ADAPTER, "--store", rig.store, input=json.dumps(request) + "\n")
    [reply] = [message for message in map(json.loads, output.splitlines()) if "id" in message]
    return reply["result"]


@pytest.mark.needs(agents=[CLAUDE])
def test_what_acpx_and_claude_did_is_read_back_by_a_second_adapter(rig):
    target = rig.project / "notes.txt"
    acpx(rig, "sessions", "new")
    try:
        wrote = acpx(rig, "prompt", f"WRITE {target}")
        planned = acpx(rig, "prompt", "TODO")
        renamed = acpx(rig, "prompt", "/rename Release notes")
    finally:
        acpx(rig, "sessions", "close")

    assert "session/request_permission" in wrote
    assert target.read_text() == CONTENT
    assert f"[pending] {TODOS[0][0]}" in planned
    assert "Release notes" in renamed

    [session] = ask_a_second_adapter(rig, "session/list")["sessions"]
    page = ask_a_second_adapter(
        rig, "session.history", sessionId=session["sessionId"], keys=["title", "todos"]
    )
    story = [
        event["type"]
        for event in page["events"]
        if event["type"].startswith(("turn/", "user/", "assistant/", "tool/", "perm", "command/"))
    ]
    print("session.history:", *story, json.dumps(page["projections"]))

    assert not page["hasMore"]
    assert page["projections"]["values"] == {
        "title": "Release notes",
        "todos": [{"content": TODOS[0][0], "status": "pending", "priority": "medium"}],
    }
    assert story == [
        *("turn/start", "user/message", "tool/call", "permission/asked", "permission/decided"),
        *("tool/result", "assistant/message", "turn/end"),
        *("turn/start", "user/message", "assistant/message", "turn/end"),
        *("command/run", "command/done"),
    ]
