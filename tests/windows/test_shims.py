import json
import os
import subprocess
import sys

import pytest

from acp_adapter.system import find_program, spawn
from acp_conformance.session import Session
from tests.windows.support import ADAPTER, AGENT, run

# The shape of those that npm writes.
SHIM = f"""@ECHO off
GOTO start
:find_dp0
SET "dp0=%~dp0"
EXIT /b
:start
SETLOCAL
CALL :find_dp0
"{sys.executable}" "%dp0%\\main.py" %*
"""
ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"
ARGUMENTS = [
    *("-y", "@scope/name@^1.2", "two words", "", "a&b", "a|b", "<in", ">out", "(x)", "a;b,c=d"),
    *("!OS!", "it's", "C:\\a b\\", "C:\\plain\\", "\\\\", "*", "Ü東京", "a\tb"),
]


@pytest.fixture
def shims(tmp_path, monkeypatch):
    """A folder on PATH with `tool.cmd`, and the `sh` script that npm puts beside it."""
    (folder := tmp_path / "Program Files (x86)").mkdir()
    (folder / "tool.cmd").write_text(SHIM)
    (folder / "tool").write_text("#!/bin/sh\n")
    (folder / "main.py").write_text(ECHO)
    monkeypatch.setenv("PATH", f"{folder};{os.environ['PATH']}")
    return folder


def output_of(command, env=None):
    spawned = spawn(command, env)
    assert not isinstance(spawned, OSError)
    os.close(spawned.stdin)
    with open(spawned.stdout) as stdout, open(spawned.stderr) as stderr:
        output = stdout.read()
        assert spawned.agent.wait() == 0, stderr.read()
    return output


@pytest.mark.short
def test_a_bare_name_starts_its_shim_as_the_agent(shims, window, tmp_path):
    (shims / "main.py").write_text("from acp_conformance.agent import main; main()")
    session = Session.new(window("--commands", "a,b", agent=["tool"]), str(tmp_path))
    assert session.prompt("/b say Hello") == "Hello"


@pytest.mark.short
def test_a_shim_gets_its_arguments_unchanged(shims):
    assert json.loads(output_of(["tool", *ARGUMENTS])) == ARGUMENTS


def test_an_executable_gets_any_argument_unchanged():
    arguments = [*ARGUMENTS, "%OS%", 'say "hi" \\"', "two\nlines"]
    assert json.loads(output_of(["python", "-c", ECHO, *arguments])) == arguments


@pytest.mark.parametrize("argument", ["%OS%", "100%", 'a"b', "a\nb", "a\rb", "x" * 9000], ids=len)
@pytest.mark.short
def test_what_cmd_would_change_is_refused(shims, argument):
    assert "it is a batch file, and cmd.exe" in spawn(["tool", argument]).strerror


def test_the_user_hears_which_argument_was_refused_but_not_its_text(shims):
    done = run(*ADAPTER, "run", "say Hello", "--", "tool", "--key", "secret%")
    assert done.returncode == 1
    assert "would change the '%' in argument 2" in done.stderr
    assert "secret" not in done.stderr


def test_a_bare_name_is_never_found_in_the_current_folder(shims, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "tool.cmd", "planted.cmd":
        (tmp_path / name).write_text("@echo planted")
    assert find_program("TOOL").lower() == str(shims / "tool.cmd").lower()
    assert isinstance(spawn(["planted"]), FileNotFoundError)
    assert output_of([".\\planted"]) == "planted\n"
    assert output_of(["planted"], {"Path": str(tmp_path)}) == "planted\n"


def test_the_real_npx_starts_an_agent(window, tmp_path, monkeypatch):
    assert " " in find_program("npx")
    (programs := tmp_path / "node_modules" / ".bin").mkdir(parents=True)
    (programs / "agent").touch()
    (programs / "agent.cmd").write_text(f"@{subprocess.list2cmdline(AGENT)} %*")
    monkeypatch.chdir(tmp_path)
    server = window("--commands", "a", agent=["npx", "--offline", "--", "agent"])
    assert Session.new(server, str(tmp_path)).prompt("/a say Hello") == "Hello"
