"""The table of errors and limits, with the editor at fault."""

import json
import resource
import sys

import pytest

from tests.reliability.puppet import line
from tests.support.editor import text_block

MIB = 1 << 20
MEMORY_CAP = 256 * MIB


def replies_to(editor, *pieces):
    """Send bytes, and give the replies that come ahead of the next request's."""
    since = editor.mark()
    for piece in pieces:
        editor.send(piece)
    following = editor.response(editor.start("_echo", alive=True))
    assert following["result"] == {"alive": True}
    return editor.received[since : editor.received.index(following)]


def codes(replies):
    return [codes(r) if isinstance(r, list) else (r["id"], r["error"]["code"]) for r in replies]


def nested(depth):
    """A request for the agent to echo, of this depth in all."""
    lists = b"[" * (depth - 1) + b"]" * (depth - 1)
    return b'{"jsonrpc":"2.0","id":"deep","method":"_echo","params":%b}\n' % lists


@pytest.fixture
def capped(local):
    if sys.platform != "linux":
        pytest.skip("it needs prlimit")
    editor = local()
    editor.new().prompt("say Everything is imported now.")
    resource.prlimit(editor.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    return editor


def test_lines_that_are_no_requests_get_the_errors_of_json_rpc(local):
    editor = local()
    table = {
        b"not json": [(None, -32700)],
        b'{"jsonrpc":"2.0","method":"x"} trailing': [(None, -32700)],
        b'{"method":"\xff"}': [(None, -32700)],
        b"\0": [(None, -32700)],
        b"NaN": [(None, -32700)],
        b"[{]": [(None, -32700)],
        b"42": [(None, -32600)],
        b"{}": [(None, -32600)],
        b"[]": [(None, -32600)],
        b'{"id":"a","method":"x"}': [("a", -32600)],
        b'{"jsonrpc":"2.0","id":"a","method":1}': [("a", -32600)],
        b'{"jsonrpc":"2.0","id":"a","method":"x","params":1}': [("a", -32600)],
        b'{"jsonrpc":"2.0","id":true,"method":"x"}': [(None, -32600)],
        b"[1,[]]": [[(None, -32600), (None, -32600)]],
        b"[%b1]" % (b"1," * 10_000): [(None, -32600)],
        b'[{"jsonrpc":"2.0","method":"x"}]': [],
        b'{"jsonrpc":"2.0","method":"session.history"}': [],
        b'{"jsonrpc":"2.0","id":99,"result":null}': [],
        b"\r\n \t\n": [],
    }
    assert {text: codes(replies_to(editor, text + b"\n")) for text in table} == table


@pytest.mark.parametrize("agent", [(), None], ids=["agent", "no agent"])
def test_an_unknown_method_is_not_found(local, agent):
    error = local(agent=agent).error("session.histroy")
    assert error["code"] == -32601
    assert "session.histroy" in error["message"]


def test_a_mixed_batch_gets_one_line_with_a_reply_for_each_request(local):
    editor = local()
    members = [
        {"jsonrpc": "2.0", "id": "ours", "method": "session/list", "params": None},
        {"jsonrpc": "2.0", "id": "agent's", "method": "_echo", "params": {}},
        {"jsonrpc": "2.0", "id": "wrong", "method": "session.history"},
        {"jsonrpc": "2.0", "method": "_notice"},
        {"jsonrpc": "2.0", "id": 99, "result": {}},
        "junk",
    ]
    editor.send(members)
    replies = editor.wait(lambda message: isinstance(message, list))
    outcomes = {reply["id"]: reply.get("error", {}).get("code") for reply in replies}
    assert outcomes == {"ours": None, "agent's": None, "wrong": -32602, None: -32600}
    assert len(replies) == 4


def test_wrong_params_are_named_and_write_nothing(local):
    session = local().new()
    for method, params, field in [
        ("initialize", {"protocolVersion": "1"}, "protocolVersion"),
        ("session/new", {}, "cwd"),
        ("session/load", {"mcpServers": {}}, "mcpServers"),
        ("session/list", {"cursor": "x"}, "cursor"),
        ("session/prompt", {"prompt": "text"}, "prompt"),
        ("session/prompt", {"prompt": [{"type": "text", "text": 1}]}, "prompt.0.text"),
        ("session/set_mode", {}, "modeId"),
        ("session.history", {"maxMessages": 0}, "maxMessages"),
        ("session.history", {"beforeSeq": 2**64}, "beforeSeq"),
        ("session.subscribe", {"events": "some"}, "events"),
        ("session.append", {"type": "turn/end", "data": {}}, "type"),
        ("session.append", {"type": "todo/write", "data": {"todos": 1}}, "data.todos"),
        ("session.fork", {"atSeq": 5}, "atSeq"),
        ("session.search", {"query": None}, "query"),
        ("command.execute", {}, "line"),
        ("context.set", {"section": 1, "text": ""}, "section"),
        ("goal.pause", {"ref": {"id": "x"}}, "ref.revision"),
    ]:
        error = session.error(method, **params)
        assert (error["code"], field in error["message"]) == (-32602, True), error
    assert session.events() == []


def test_an_unknown_session_is_not_found_and_nothing_is_created(window):
    editor = window()
    ref = {"id": "goal", "revision": 1}
    params = {"cwd": "/", "mcpServers": [], "prompt": [text_block("say hello")], "ref": ref}
    params |= {"type": "x/note", "data": {}, "line": "/help", "section": "a", "text": "b"}
    params |= {"modeId": "plan", "configId": "model", "value": "large", "objective": "Win"}
    standard = "load resume prompt fork set_mode set_config_option"
    extension = "history subscribe unsubscribe append fork"
    for method in [
        *(f"session/{name}" for name in standard.split()),
        *(f"session.{name}" for name in extension.split()),
        *("command.execute", "command.list", "context.set", "goal.create", "goal.clear", "_echo"),
    ]:
        for id in ("unknown", "", "\0\ud83d", "../store"):
            assert editor.session(id).error(method, **params)["code"] == -32002, method
    assert editor.call("session/list")["sessions"] == []
    assert not [message for message in editor.received if "method" in message]


def test_a_stale_or_forbidden_change_is_a_conflict_and_writes_nothing(local):
    session = local().new()
    stale = session.call("goal.create", objective="Win")["ref"]
    ref = session.call("goal.complete", ref=stale)["ref"]
    before = session.events()
    assert session.error("goal.clear", ref=stale)["code"] == 409
    assert session.error("goal.pause", ref=ref)["code"] == 409
    assert session.error("session.append", type="x/note", data={}, expectSeq=0)["code"] == 409
    assert session.events() == before


def test_an_agent_that_will_not_start_is_tried_again_by_the_next_request(local, tmp_path):
    editor = local(agent=["./agent"])
    error = editor.error("session/new", cwd="/", mcpServers=[])
    assert (error["code"], "No such file" in error["message"]) == (-32603, True)
    (tmp_path / "agent").write_text(f"#!/bin/sh\nexec '{sys.executable}' -m acp_conformance.agent")
    (tmp_path / "agent").chmod(0o700)
    assert editor.new().prompt("say here") == "here"


@pytest.mark.cold
@pytest.mark.parametrize("mebibytes", [70, 300])
def test_a_line_over_the_limit_is_refused_before_its_end_under_a_memory_cap(capped, mebibytes):
    capped.send(b'{"jsonrpc":"2.0","id":"long","method":"_echo","params":["')
    for _ in range(mebibytes):
        capped.send(b"x" * MIB)
    error = capped.response("long")["error"]
    assert (error["code"], "64 MiB" in error["message"]) == (-32600, True)
    assert replies_to(capped, b'"]}\n') == []


@pytest.mark.cold
def test_deep_nesting_is_refused_under_a_memory_cap(capped):
    assert codes(replies_to(capped, nested(5000))) == [("deep", -32600)]
    for text in (b"[" * 5000, b'{"a":' * 5000, b"[" * (20 * MIB)):
        assert codes(replies_to(capped, text + b"\n")) == [(None, -32600)]


def test_the_limit_on_nesting_is_exact_and_ignores_brackets_in_text(local):
    editor = local()
    [echoed] = replies_to(editor, nested(200))
    assert echoed["result"] == json.loads(nested(200))["params"]
    assert codes(replies_to(editor, nested(201))) == [("deep", -32600)]
    text = '\\"[{' * 5000
    assert editor.call("_echo", text=text) == {"text": text}


def test_the_deepest_data_that_is_taken_is_served_again(local):
    session = local().new()
    data = json.loads('{"a":' * 198 + '"\\ud83d"' + "}" * 198)
    session.call("session.append", type="x/deep", data=data)
    assert "\ufffd" in json.dumps(session.logged("x/deep"), ensure_ascii=False)


@pytest.mark.parametrize("value", [b"[" * 5000 + b"]" * 5000, b"NaN"], ids=["deep", "NaN"])
def test_an_answer_that_cannot_be_read_leaves_no_agent_waiting(local, value):
    session = local().new()
    request = session.start_prompt("read notes.txt")
    id = session.wait_for("fs/read_text_file")["id"]
    session.editor.send(line(id=id, result="?").replace(b'"?"', value))
    session.editor.result(request)
    assert session.said().startswith("error: ")
