"""The agent's own session is kept while it works, and replaced when it does not."""

import hashlib
import shutil
import sys

import pytest

from tests.reliability.logs import answers, faults
from tests.reliability.test_failing_stores import usable

RENAMING_HOST = """
import os, socket, sys
socket.sethostname(sys.argv[1])
os.execv(sys.argv[2], sys.argv[2:])
"""


def prompted_sessions(received):
    return {params["sessionId"] for params in received.params("session/prompt")}


def test_a_session_that_fails_every_prompt_is_replaced(local, received):
    session = local("--record", received.path).new()
    session.prompt("say Quokka")
    fatal = "tool edit Change\nbreak-session"
    assert session.editor.response(session.start_prompt(fatal))["error"]["code"] == -32603
    replies = (session.editor.response(session.start_prompt("recall")) for _ in range(3))
    assert any("result" in reply for reply in replies)
    assert "say Quokka" in answers(session.events())[-1]
    assert len(prompted_sessions(received)) == 2
    assert [blocks[-1] for blocks in received.prompts()].count(fatal) == 1
    assert faults(session.events()) == []


@pytest.mark.parametrize(
    "failures",
    [
        ["fail -32603 Internal error"],
        ["fail -32603 API Error: 429 rate limit exceeded"] * 3,
        ["fail -32000 Log in"] * 3,
        ["tool edit Change\nfail -32603 Internal error"] * 3,
    ],
    ids=["once", "rate limit", "login", "after work"],
)
def test_a_passing_fault_does_not_cost_the_agent_its_session(local, received, tmp_path, failures):
    session = local(
        "--can", "resume", "--state", tmp_path / "state", "--record", received.path
    ).new()
    for _ in range(2):
        for script in failures:
            assert "error" in session.editor.response(session.start_prompt(script))
        assert session.prompt("say Back") == "Back"
    assert len(prompted_sessions(received)) == 1
    sent = [blocks[-1] for blocks in received.prompts()]
    if "tool" in failures[0]:
        assert sent == [*failures, "say Back"] * 2


@pytest.mark.parametrize("replayed", [(), ("--replay-all",)], ids=["text", "everything"])
@pytest.mark.parametrize("delay", [50, 300])
def test_a_replay_after_the_loads_reply_stays_out_of_the_next_answer(
    local, tmp_path, delay, replayed
):
    options = ["--can", "load", "--state", tmp_path / "state", "--late-replay", delay, *replayed]
    session = local(*options).new()
    session.prompt("tool read Look\nsay Old")
    session.editor.close()
    session = local(*options).load(session)
    since = session.editor.mark()
    assert session.prompt("say New") == "New"
    assert not session.updates("user_message_chunk", "tool_call", since=since)
    assert answers(session.events()) == ["Old", "New"]
    assert len(session.logged("tool/call")) == 1


@pytest.fixture
def on_host(local, tmp_path, received):
    """Opens a window under a host name, in a home of the test's own."""
    namespace = usable("unshare", "-ru")

    def open_window(name, home="home"):
        folders = {f"XDG_{kind}_HOME": "" for kind in ("DATA", "STATE", "CONFIG")}
        env = {"HOME": str(tmp_path / home), "ACP_ADAPTER_MACHINE": "", **folders}
        options = ["--can", "resume", "--state", tmp_path / "state", "--record", received.path]
        return local(
            *options, under=[*namespace, sys.executable, "-c", RENAMING_HOST, name], env=env
        )

    return open_window


def go_on(editor, session):
    editor.resume(session).prompt("say More")
    editor.close()


def test_a_machine_keeps_its_sessions_under_a_new_host_name(on_host, received):
    session = on_host("at-home").new()
    go_on(session.editor, session)
    go_on(on_host("at-work"), session)
    assert len(prompted_sessions(received)) == 1
    go_on(on_host("at-work", home="another"), session)
    assert len(prompted_sessions(received)) == 2


def test_a_binding_of_the_first_release_still_matches(on_host, received, tmp_path):
    session = on_host("at-home").new()
    session.prompt("say Hello")
    [bound] = session.logged("agent/bind")
    session.editor.close()
    released = hashlib.sha256(f"at-home\0{tmp_path}/home".encode()).hexdigest()[:16]
    assert bound["machine"] == released
    shutil.rmtree(tmp_path / "home")  # that release kept no host names
    for name in ("at-home", "at-work"):
        go_on(on_host(name), session)
        assert len(prompted_sessions(received)) == 1, name
