import base64
from functools import partial

import pytest

from acp_conformance.expect import ABSENT, expect
from tests.support.editor import text_block

INFO = {"name": "tests", "version": "1"}
START = {"type": "start"}


@pytest.fixture
def connect(connect):
    return partial(connect, version=2)


@pytest.fixture
def session(connect):
    return connect().new()


def states(session, since=0):
    return [update["state"] for update in session.updates("state_update", since=since)]


def wait_for_state(session, state, since=0, **fields):
    def found():
        wanted = {"state": state, **fields}.items()
        return [u for u in session.updates("state_update", since=since) if wanted <= u.items()]

    return session.editor.wait_until(found)[0]


def run(session, script, **params):
    """The turn's updates, once it is idle."""
    since = session.editor.mark()
    session.call("session/prompt", prompt=[text_block(script)], **params)
    wait_for_state(session, "idle", since)
    return session.updates(since=since)


def kinds(updates):
    return [update["sessionUpdate"] for update in updates]


@pytest.mark.parametrize(
    ("protocol", "params", "answer"),
    [
        ("both", {"protocolVersion": 1, "info": INFO}, 1),
        ("both", {"protocolVersion": 2}, 1),
        ("both", {"protocolVersion": 3, "info": INFO}, 2),
        ("1", {"protocolVersion": 2, "info": INFO}, 1),
    ],
)
def test_negotiation(start, protocol, params, answer):
    assert start("--protocol", protocol).call("initialize", **params)["protocolVersion"] == answer


def test_an_agent_of_version_2_alone_refuses_1_and_then_takes_2(connect):
    editor = connect("--protocol", "2")
    refusal = {"code": -32022, "data": {"requested": 1, "supported": [2]}}
    expect("the error", editor.error("initialize", protocolVersion=1), refusal)
    assert editor.call("initialize", protocolVersion=2, info=INFO)["protocolVersion"] == 2


@pytest.mark.parametrize(
    ("options", "order"),
    [
        ([], ["user_message", "state_update"]),
        (["--echo-prompt"], ["state_update", "user_message_chunk"]),
    ],
)
def test_a_prompt_is_echoed_under_the_id_in_its_reply(connect, options, order):
    session = connect(*options).new()
    reply = session.editor.result(session.start_prompt("say hi"))
    wait_for_state(session, "idle", stopReason="end_turn")
    assert kinds(session.updates()) == [*order, "agent_message_chunk", "state_update"]
    expect("the echo", session.updates("user_message", "user_message_chunk"), [reply])


def test_a_run_of_chunks_is_one_message(session):
    run(session, "say a\nstream 2\nthink b\nsay c\ntool read d\nbig 1")
    ids = [chunk["messageId"] for chunk in session.updates("agent_message_chunk")]
    assert [ids.index(id) for id in ids] == [0, 0, 0, 3, 4]


def test_the_steps_that_report_fit_the_schema(session):
    script = "todos A\nplan-text p B\nplan-remove p\nsay-cursor c C\ntitle D\nusage 1 2\ncompacted"
    assert kinds(run(session, script))[2:-1] == [
        *["plan_update", "plan_update", "plan_removed", "agent_message_chunk", "cursor_update"],
        *["session_info_update", "usage_update", "compaction_update", "compaction_update"],
    ]


@pytest.mark.parametrize("version", [1, 2])
def test_diff(connect, tmp_path, version):
    session = connect(version=version).new()
    session.hold_turn("diff a.txt old new")
    path = str(tmp_path / "a.txt")
    patch = f"diff --git {path} {path}\n--- {path}\n+++ {path}\n@@ -1 +1 @@\n-old\n+new\n"
    diffs = {
        1: {"path": path, "oldText": "old\n", "newText": "new\n"},
        2: {"changes": [{"operation": "modify", "path": path}], "patch": {"text": patch}},
    }
    expect("the call", session.updates("tool_call_update")[-1], {"content": [diffs[version]]})


def test_files_are_the_agents_own(session, tmp_path):
    run(session, "write a.txt hello\nread a.txt\nread b.txt")
    assert (tmp_path / "a.txt").read_text() == "hello"
    assert session.said().startswith("writtenhelloerror: ")


def test_a_failure_is_an_idle_state_after_insertion_and_a_reply_before(session):
    ending = {"stopReason": "error", "error": {"code": -32603}}
    expect("the last update", run(session, "break-session")[-1], ending)
    assert session.error("session/prompt", prompt=[text_block("say a")])["code"] == -32603
    session.editor.resume(session)
    assert run(session, "stop refusal")[-1]["stopReason"] == "refusal"


@pytest.mark.parametrize(
    ("outcome", "verdict"), [("selected", "allowed"), ("_postponed", "cancelled")]
)
def test_a_permission_request_blocks_the_work(session, outcome, verdict):
    answer = {"outcome": {"outcome": outcome, "optionId": "yes"}}
    session.editor.answers["session/request_permission"] = answer
    run(session, "ask edit Write")
    assert states(session) == ["running", "requires_action", "running", "idle"]
    assert session.said() == verdict


def test_a_cancel_ends_blocked_work_without_resuming_it(session):
    session.start_prompt("ask edit Write")
    session.wait_for("session/request_permission")
    session.cancel()
    wait_for_state(session, "idle", stopReason="cancelled")
    assert states(session) == ["running", "requires_action", "idle"]


def test_a_prompt_in_mid_turn_joins_the_work(session, tmp_path):
    session.hold_turn(then=f"wait {tmp_path}/go\nrecall")
    session.editor.result(session.start_prompt("title Steered"))
    (tmp_path / "go").touch()
    wait_for_state(session, "idle")
    assert session.said().endswith("title Steered")
    assert states(session) == ["running", "idle"]


def test_wake_starts_work_with_no_prompt(session):
    session.hold_turn("say a\nreply\nwake")
    session.cancel()
    wait_for_state(session, "idle", stopReason="cancelled")
    assert states(session) == ["running", "idle", "running", "idle"]
    first, second = session.updates("agent_message_chunk")
    assert first["messageId"] != second["messageId"]


def test_the_mode_is_an_option(session):
    expect("the options", session.reply["configOptions"][0], {"category": "mode"})
    assert session.error("session/set_config_option", configId="mode", value="edit")
    session.call("session/set_config_option", configId="mode", type="id", value="edit")
    run(session, "settings\nmode plan")
    assert '"mode":"edit"' in session.said()
    (update,) = session.updates("config_option_update")
    expect("the option", update["configOptions"][0], {"configId": "mode", "currentValue": "plan"})


def test_login_logout_and_typed_commands(connect, tmp_path):
    editor = connect("--auth", "--commands", "review")
    editor.call("auth/login", methodId=editor.initialized["authMethods"][0]["methodId"])
    command = {"type": "command", "name": "review", "input": {"type": "text"}}
    expect("the reply", editor.new().reply, {"availableCommands": [command]})
    editor.call("auth/logout")
    assert editor.error("session/new", cwd=str(tmp_path))["code"] == -32000


@pytest.mark.parametrize("options", [[], ["--replay-all"]])
def test_replay_and_retry_keys_outlive_the_process(connect, tmp_path, options):
    options = ["--state", tmp_path / "state", *options]
    first = connect(*options).new()
    echo, _, said, _ = run(first, "say hi", idempotencyKey="k")
    second = connect(*options).resume(first, replayFrom=START)
    user, agent = {"messageId": echo["messageId"]}, {"messageId": said["messageId"]}
    replay = [
        {"sessionUpdate": "user_message", "content": [], **user},
        {"sessionUpdate": "user_message_chunk", "content": text_block("say hi"), **user},
        {"sessionUpdate": "agent_message", "content": [], **agent},
        said,
        {"sessionUpdate": "replay_complete"},
        {"sessionUpdate": "state_update", "state": "idle", "background": []},
    ]
    assert second.call("session/prompt", prompt=[text_block("say hi")], idempotencyKey="k") == user
    assert second.error("session/prompt", prompt=[text_block("a")], idempotencyKey="")
    assert second.error("session/resume", cwd=str(tmp_path), replayFrom={"type": "_last"})
    assert second.updates() == replay


def test_a_session_of_version_1_is_listed_and_replayed(connect, tmp_path):
    first = connect("--state", tmp_path / "state", version=1).new()
    first.prompt("say hi")
    editor = connect("--state", tmp_path / "state")
    expect("the list", editor.call("session/list"), {"sessions": [{"sessionId": first.id}]})
    assert editor.resume(first, replayFrom=START).said() == "hi"


def test_a_terminal_is_the_agents_own(session):
    run(session, "terminal printf hello; exit 3")
    chunks = session.updates("terminal_output_chunk")
    assert b"".join(base64.b64decode(chunk["data"]) for chunk in chunks) == b"hello"
    assert session.updates("terminal_update")[-1]["exitStatus"] == {"exitCode": 3}


@pytest.mark.parametrize(
    ("script", "last"),
    [
        ("start-terminal sleep 60", {"status": "failed"}),
        ("start-tool other Watch", {"status": "cancelled"}),
    ],
)
def test_background_work_is_listed_until_it_is_cancelled(session, script, last):
    (work,) = run(session, script)[-1]["background"]
    method, ids = f"{work['type']}/cancel", {k: v for k, v in work.items() if k != "type"}
    since = session.editor.mark()
    session.call(method, **ids)
    wait_for_state(session, "idle", since, background=[])
    expect("the last updates", session.updates()[-2:], [last, {"stopReason": ABSENT}])
    assert session.error(method, **ids)["code"] == -32602


def test_a_subagent_reports_its_own_state_and_outlives_a_cancel(session, tmp_path):
    session.hold_turn(f"start-subagent Helper wait {tmp_path}/go")
    session.cancel()
    (work,) = wait_for_state(session, "idle", stopReason="cancelled")["background"]
    (tmp_path / "go").touch()
    wait_for_state(session, "idle", background=[])
    assert states(session.editor.session(work["sessionId"])) == ["running", "idle"]
    assert session.updates("subagent_update")[-1]["state"]["stopReason"] == "end_turn"


@pytest.mark.parametrize("then", ["terminal sleep 60", "hang"])
def test_close_stops_all_work_before_its_reply(session, then):
    session.hold_turn("start-terminal sleep 60\nstart-tool other A\nstart-subagent B wait", then)
    reply = session.editor.response(session.start("session/close"))
    error = session.error("session/prompt", prompt=[text_block("say a")])
    expect("the error", error, {"code": -32002, "data": {"sessionId": session.id}})
    assert session.editor.received[-2] == reply
    assert wait_for_state(session, "idle", stopReason="cancelled")
    assert session.updates("state_update")[-1]["background"] == []
