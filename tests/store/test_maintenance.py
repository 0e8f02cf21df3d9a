"""What a real adapter does with its store when it is idle, and as it exits."""

import json
from pathlib import Path

from acp_adapter.store.packer import sessions_to_pack
from tests.benchmarks.sides import REPLAY_AGENT
from tests.cli.command import sqlite_only
from tests.store.logs import event, new_log, noise, said
from tests.support.editor import text_block, until


def cumulative_updates(output, count):
    call = {"toolCallId": "c"}
    yield {"sessionUpdate": "tool_call", **call, "title": "Build"}
    for number in range(1, count + 1):
        content = [
            {"type": "content", "content": text_block(output[: len(output) * number // count])}
        ]
        status = "completed" if number == count else "in_progress"
        yield {"sessionUpdate": "tool_call_update", **call, "status": status, "content": content}


def test_idle_adapter_packs_its_turn_and_what_a_killed_one_left(window, ours):
    new_log(ours, [said(0, "left loose")])
    ours.delete(new_log(ours, [event(0)], id="half deleted"))
    session = window().new()
    session.prompt("stream 50\ntool read File")
    until(lambda: not sessions_to_pack(ours))
    assert ours.execute("SELECT count(*) FROM sessions") == [(2,)]
    assert session.prompt("say again") == "again"


def test_adapter_packs_as_it_exits(window, ours):
    editor = window()
    editor.new().prompt("stream 50")
    assert editor.close() == 0
    assert sessions_to_pack(ours) == []


@sqlite_only
def test_updates_that_repeat_all_output_so_far_leave_a_small_store(window, store, tmp_path):
    output, file = noise(1, 140_000), tmp_path / "updates"
    file.write_text(
        "".join(f"{json.dumps(update)}\n" for update in cumulative_updates(output, 200))
    )
    editor = window(agent=REPLAY_AGENT)
    session = editor.new()
    session.prompt(f"compact 0 {file}")
    until(lambda: sum(file.stat().st_size for file in Path(store).iterdir()) < 10 * len(output))
    [call] = window().load(session).updates("tool_call")
    assert call["content"] == [{"type": "content", "content": text_block(output)}]
