"""History, frames and appends, beyond what the conformance kit holds any server to."""

import json

import pytest

from acp_wire.limits import MAX_LINE_BUILT
from tests.support.editor import adapter_command


def test_a_todo_written_long_before_the_tail_page_is_in_its_projections(window):
    session = window().new()
    session.prompt("todos Early")
    for _ in range(4):
        session.prompt("say later")
    page = window(agent=None).session(session).call("session.history", maxMessages=2)
    assert page["hasMore"]
    assert "todo/write" not in [event["type"] for event in page["events"]]
    assert page["projections"]["values"]["todos"][0]["content"] == "Early"


def test_without_projections_the_block_and_frames_are_absent_and_all_else_works(window):
    editor = window(flags=["--no-projections"])
    session = editor.new()
    session.call("session.subscribe")
    session.prompt("/plan")
    assert '"plan"' in session.prompt("settings")
    assert "projections" not in session.call("session.history")
    assert editor.initialized["agentCapabilities"]["_meta"]["acp-adapter"]["projections"] == []
    assert session.frames("session/event")
    assert session.frames("session/projection") == []


def test_a_long_turn_is_cut_to_the_newest_events(window):
    session = window().new()
    session.prompt("stream 6000")
    page = session.call("session.history")
    assert (len(page["events"]), page["hasMore"]) == (5000, True)
    assert page["events"][-1]["seq"] == page["projections"]["asOfSeq"]


def test_a_huge_event_and_value_are_cut_in_pages_and_frames(window):
    session = window(agent=None).new()
    todos = [{"content": "x" * MAX_LINE_BUILT, "status": "pending"}]
    session.call("session.append", type="todo/write", data={"todos": todos})
    page = session.call("session.history")
    [event], [change] = session.frames("session/event"), session.frames("session/projection")
    cut = page["events"][0], page["projections"], event["event"], change
    assert all(item["truncated"] for item in cut)
    assert max(len(json.dumps(message)) for message in session.editor.received) <= MAX_LINE_BUILT


@pytest.mark.parametrize(
    ("params", "field"),
    [
        ({"type": "turn/end", "data": {}}, "type"),
        ({"type": "permission/preset", "data": {"preset": "allow-all"}}, "type"),
        ({"type": "x/\x00", "data": {}}, "type"),
        ({"type": "todo/write", "data": {"todos": [{"content": "a"}]}}, "data.todos.0.status"),
        ({"type": "session/title", "data": {"title": ""}}, "data.title"),
        ({"type": "x/note", "data": []}, "data"),
        ({"type": "x/note", "data": {}, "expectSeq": "0"}, "expectSeq"),
    ],
)
def test_a_bad_append_names_the_field_and_writes_nothing(start, tmp_path, params, field):
    session = start(adapter_command(tmp_path / "store", agent=None)).new()
    error = session.error("session.append", **params)
    assert (error["code"], f" {field}:" in error["message"]) == (-32602, True)
    assert session.events() == []


def test_expect_seq_is_checked_against_other_windows_events(window):
    here = window(agent=None).new()
    there = window(agent=None).session(here)
    assert there.call("session.append", type="x/n", data={}, expectSeq=-1) == {"seq": 0}
    assert here.error("session.append", type="x/n", data={}, expectSeq=-1)["code"] == 409
    assert here.call("session.append", type="x/n", data={}, expectSeq=0) == {"seq": 1}


def test_a_fork_at_any_seq_is_closed_and_keeps_what_was_said(window):
    editor = window()
    editor.answers["session/request_permission"] = {"outcome": {"outcome": "cancelled"}}
    session = editor.new()
    session.prompt("/plan say one\ntool read Look\nask edit Change\nstream 2")
    log = session.events()
    for seq in range(-1, len(log)):
        copy = editor.session(session.call("session.fork", atSeq=seq)["sessionId"])
        events = copy.events()
        assert events[: seq + 1] == log[: seq + 1]
        types = [event["type"] for event in events]
        for pair in (
            "turn/start turn/end",
            "tool/call tool/result",
            "command/run command/done",
            "permission/asked permission/decided",
        ):
            assert len({types.count(type) for type in pair.split()}) == 1, (seq, types)
        chunks = [data["update"].get("content") for data in copy.logged("acp/update")]
        settled = [
            b for data in copy.logged("assistant/message") for b in data["message"]["content"]
        ]
        assert "".join(b["text"] for b in settled) == "".join(
            c["text"] for c in chunks if isinstance(c, dict)
        )
    assert "atSeq" in session.error("session.fork", atSeq=len(log))["message"]
