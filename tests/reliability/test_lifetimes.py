"""How the adapter starts its agent, and that nothing of the agent outlives it."""

import json
import os
import pty
import shlex
import signal
import subprocess
import sys

import pytest

from tests.reliability.logs import endings
from tests.reliability.processes import kill, wait_until_gone
from tests.reliability.puppet import line
from tests.support.editor import PATIENCE, SCRIPTED_AGENT, adapter_command

# As `npx` does, it stays the agent's parent and passes no signal on.
LAUNCHER = ["sh", "-c", '"$@"; exit', "sh"]
# As agents do for background commands.
DETACHING = """
import os, subprocess, sys
quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
child = subprocess.Popen(["sleep", "600"], start_new_session=True, **quiet)
with open("detached", "w") as file:
    print(child.pid, file=file)
os.execv(sys.argv[1], sys.argv[1:])
"""


def end(editor, how):
    if how == "end of input":
        editor.process.stdin.close()
    else:
        editor.process.send_signal(signal.Signals[how])
    return editor.process.wait(PATIENCE)


def family(session):
    return [int(pid) for pid in session.prompt("pid\nsay  \nchild").split()]


@pytest.mark.parametrize("how", ["end of input", "SIGTERM", "SIGINT", "SIGHUP", "SIGKILL"])
def test_the_launcher_the_agent_and_its_child_end_with_the_adapter(local, how):
    session = local(agent=[*LAUNCHER, *SCRIPTED_AGENT]).new()
    pids, held = family(session), session.hold_turn()
    status = end(session.editor, how)
    wait_until_gone(*pids)
    if how != "SIGKILL":
        assert (status, session.editor.result(held)) == (0, {"stopReason": "cancelled"})


@pytest.mark.parametrize("how", ["end of input", "SIGTERM", "SIGKILL"])
def test_an_agent_that_ignores_cancel_end_of_input_and_sigterm_is_ended_too(local, how):
    session = local("--stubborn", agent=[*LAUNCHER, *SCRIPTED_AGENT]).new()
    pids = family(session)
    if how != "SIGTERM":
        session.hold_turn(then="hang")
    assert end(session.editor, how) == (-signal.SIGKILL if how == "SIGKILL" else 0)
    wait_until_gone(*pids)


@pytest.mark.parametrize("how", ["end of input", "SIGKILL"])
def test_a_child_that_left_the_agents_process_group_is_ended_too(local, tmp_path, how):
    editor = local(agent=[sys.executable, "-c", DETACHING, *SCRIPTED_AGENT])
    end(editor, how)
    wait_until_gone(int((tmp_path / "detached").read_text()))


def test_under_nohup_a_hangup_ends_nothing(local):
    session = local(under=["nohup"]).new()
    session.editor.process.send_signal(signal.SIGHUP)
    assert [session.prompt("say here"), session.prompt("say still")] == ["here", "still"]


def test_the_child_of_an_agent_that_was_killed_is_ended_at_once(local):
    agent, child = family(local().new())
    kill(agent)
    wait_until_gone(child)


def test_an_agent_that_never_answers_is_ended_at_the_end_of_input(local):
    editor = local(agent=["sleep", "600"], initialize=False)
    request = editor.start("session/new", cwd="/", mcpServers=[])
    editor.call("session/list")
    editor.process.stdin.close()
    assert editor.response(request)["error"]["code"] == -32603
    assert editor.close() == 0


def test_an_editor_that_closes_only_our_output_ends_the_turn_and_the_adapter(
    local, directory, tmp_path
):
    session = local(agent=None).new()
    prompt = [{"type": "text", "text": "stream 100000 1"}]
    request = line(
        id=1, method="session/prompt", params={"sessionId": session.id, "prompt": prompt}
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(adapter_command(directory), cwd=tmp_path, **pipes) as adapter:
        adapter.stdin.write(request)
        next(text for text in adapter.stdout if b"w3 " in text)
        adapter.stdout.close()
        assert adapter.wait(PATIENCE) == 0
    assert endings(session.events()) == ["aborted"]


def test_files_in_place_of_pipes_get_every_answer_in_lines_that_end_in_lf(directory, tmp_path):
    requests = [
        line(id=1, method="initialize", params={"protocolVersion": 1}),
        line(id=2, method="session/new", params={"cwd": "/", "mcpServers": []}),
        line(id=3, method="_echo", params={"last": "has no line end"}),
    ]
    text = b"\xef\xbb\xbf" + b"\n".join(requests).replace(b"\n", b"\r\n").rstrip()
    (tmp_path / "in").write_bytes(text)
    with (tmp_path / "in").open() as stdin, (tmp_path / "out").open("w") as stdout:
        command = adapter_command(directory, ["--crlf"])
        subprocess.run(command, cwd=tmp_path, stdin=stdin, stdout=stdout, check=True)
    written = (tmp_path / "out").read_bytes()
    replies = [message for message in map(json.loads, written.splitlines()) if "result" in message]
    assert sorted(reply["id"] for reply in replies) == [1, 2, 3]
    assert written.endswith(b"\n")
    assert b"\r" not in written


def test_a_bare_command_is_found_on_a_path_with_spaces_and_gets_its_arguments(local, tmp_path):
    shim = tmp_path / "Program Files" / "agent"
    shim.parent.mkdir()
    shim.write_text(
        f"#!/bin/sh\nprintf '%s\\0' \"$@\" >arguments\nexec {shlex.join(SCRIPTED_AGENT)}"
    )
    shim.chmod(0o700)
    arguments = ["two words", "", "$HOME", "%PATH%", "a&b;c", "\"'\\", "*", "--", "--store", "é\n"]
    path = f"{shim.parent}{os.pathsep}{os.environ['PATH']}"
    assert local(*arguments, agent=["agent"], env={"PATH": path}).new().prompt("say hi") == "hi"
    assert (tmp_path / "arguments").read_text().split("\0")[:-1] == arguments


def test_both_spellings_of_terminal_login_reach_the_agent(local, tmp_path):
    offered = {"auth": {"terminal": True}, "_meta": {"terminal-auth": True}}
    local("--record", tmp_path / "record", capabilities=offered)
    got = json.loads((tmp_path / "record").read_text())["message"]["params"]
    assert got["clientCapabilities"].items() >= offered.items()


@pytest.mark.parametrize("is_named", [False, True])
def test_on_a_terminal_the_agents_login_runs_and_gives_its_status(directory, tmp_path, is_named):
    login = 'test -t 0 && test -t 1 && read -r code && echo "$1 $code" >login; exit 3'
    command = [*adapter_command(directory, agent=["sh", "-c", login, "agent"]), "--login"]
    if is_named:
        config = tmp_path / "config.toml"
        config.write_text(f"agents.mine.command = {json.dumps(['sh', '-c', login, 'agent'])}")
        named = f"--config={config}", "--agent=mine"
        command = [*adapter_command(directory, agent=None), *named, "--", "--login"]
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal) as tty:
        keys.write(b"1234\n")
        done = subprocess.run(command, cwd=tmp_path, stdin=tty, stdout=tty, timeout=PATIENCE)
    assert (done.returncode, (tmp_path / "login").read_text()) == (3, "--login 1234\n")
    assert not directory.exists()
