"""Each failure names its cause and harms nothing, and the same adapter works once it is gone."""

import os
import resource
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import apsw
import pytest

from acp_adapter.store import open_store
from acp_adapter.store.records import FORMAT_VERSION
from tests.reliability.logs import answers, endings, faults
from tests.reliability.processes import assert_verified
from tests.reliability.puppet import Turn
from tests.store.logs import loosen
from tests.support.editor import adapter_command, text_block, until
from tests.support.postgres import execute

FLOOD = [text_block("start-tool execute Build\n" + "stream 2000\nsleep 0.01\n" * 500)]
ROOM = 256 << 10
ANYTHING = [text_block("say anything")]

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs prlimit or a namespace")


def usable(*wrapper):
    if subprocess.run(["env", *wrapper, "true"], capture_output=True).returncode:
        pytest.skip(f"{wrapper[0]} cannot be used here")
    return list(wrapper)


def bound_by_file_modes():
    """Root writes whatever the mode, unless it gives up that capability."""
    return usable("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else []


@contextmanager
def files_limited_to(size, editor):
    unlimited = resource.prlimit(editor.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(editor.process.pid, resource.RLIMIT_FSIZE, (size, unlimited[1]))
    yield
    resource.prlimit(editor.process.pid, resource.RLIMIT_FSIZE, unlimited)


def assert_refused(error, *causes):
    assert error["code"] == -32603
    assert any(cause in error["message"] for cause in causes), error


def assert_recovers_from_the_flood(session):
    shown = session.said().removeprefix("kept")
    assert session.prompt("say again") == "again"
    events = session.events()
    assert shown.startswith("w0 w1 ")
    assert answers(events) == ["kept", shown, "again"]
    assert endings(events)[1] in ("error", "interrupted")
    assert faults(events) == []


def set_format(directory, version):
    with closing(apsw.Connection(str(directory / "sessions.db"))) as database:
        database.execute(f"PRAGMA user_version = {version}")


@pytest.fixture
def stored(local):
    session = local().new()
    session.prompt("say kept")
    session.editor.close()
    return session


@on_linux
def test_a_file_size_limit_in_mid_turn_fails_the_turn_and_keeps_all_that_was_shown(
    local, directory
):
    session = local().new()
    session.prompt("say kept")
    largest = max(path.stat().st_size for path in directory.glob("sessions.db*"))
    with files_limited_to(largest + ROOM, session.editor):
        assert_refused(session.error("session/prompt", prompt=FLOOD), "size limit")
        assert answers(session.events())[0] == "kept"
    assert_recovers_from_the_flood(session)
    assert_verified(directory)


@on_linux
def test_a_full_disk_in_mid_turn_fails_the_turn_and_keeps_all_that_was_shown(local, directory):
    directory.mkdir()
    mount = 'mount -t tmpfs -o size=64m none store && exec "$@"'
    mounted = usable("unshare", "-rm", "-w", directory.parent, "sh", "-c", mount, "sh")
    session = local(under=mounted).new()
    session.prompt("say kept")
    ballast = Path(f"/proc/{session.editor.process.pid}/root{directory}/ballast")
    ballast.write_bytes(bytes(shutil.disk_usage(ballast.parent).free - ROOM))
    assert_refused(session.error("session/prompt", prompt=FLOOD), "disk is full")
    ballast.unlink()
    assert_recovers_from_the_flood(session)


@on_linux
def test_with_no_room_every_write_is_refused_and_reads_go_on(local, directory):
    session = local().new()
    session.prompt("say kept")
    before = session.events()
    with files_limited_to(16 << 10, session.editor):
        for method, params in [
            ("session/prompt", {"prompt": ANYTHING}),
            ("session/prompt", {"prompt": [text_block("/rename Lost")]}),
            ("command.execute", {"line": "/rename Lost"}),
            ("session.append", {"type": "x/note", "data": {}}),
            ("session.fork", {}),
            ("goal.create", {"objective": "Lost"}),
            ("session/set_config_option", {"configId": "permissions", "value": "allow-all"}),
            ("session/new", {"cwd": "/", "mcpServers": []}),
            ("session/delete", {}),
        ]:
            assert_refused(session.error(method, **params), "size limit")
        assert session.events() == before
        assert session.values()["permissions"]["currentValue"] == "ask"
    assert session.prompt("say again") == "again"
    assert len(session.editor.call("session/list")["sessions"]) == 1
    assert_verified(directory)


@on_linux
def test_a_command_whose_outcome_found_no_room_is_closed_once_there_is(local, tmp_path):
    session = local("--commands", "review").new()
    session.editor.wait_until(lambda: "review" in str(session.updates()))
    request = session.start_prompt(f"/review say working\nwait {tmp_path}/go\nsay unseen")
    session.editor.wait_until(session.said)
    with files_limited_to(16 << 10, session.editor):
        (tmp_path / "go").touch()
        assert_refused(session.editor.response(request)["error"], "size limit")
    until(lambda: session.logged("command/done"))
    assert "unseen" not in session.said()
    assert faults(session.events()) == []


@on_linux
def test_no_room_between_turns_keeps_what_was_shown(staged, stage, local):
    session, agent = staged
    turn = Turn(session, stage)
    turn.finish()
    agent.send(turn.update({"sessionUpdate": "tool_call", "toolCallId": "open", "title": "Build"}))
    session.editor.wait_until(lambda: session.updates("tool_call"))
    with files_limited_to(16 << 10, session.editor):
        agent.send(turn.says("unseen"))
        until(lambda: "size limit" in session.editor.stderr)
    agent.send(turn.says("later"))
    until(lambda: answers(session.events()))
    session.editor.close()
    session = local(agent=None).load(session)
    assert [update["title"] for update in session.updates("tool_call")] == ["Build"]
    assert faults(session.events()) == []


@pytest.mark.parametrize("locked", ["directory", "files", "both"])
def test_a_read_only_store_is_named_as_such_and_works_once_it_is_writable(
    local, directory, stored, locked
):
    before = (directory / "sessions.db").read_bytes()
    paths = {"directory": [directory], "files": [*directory.iterdir()]}
    for path in paths.get(locked, [*directory.iterdir(), directory]):
        path.chmod(0o500)
    session = local(under=bound_by_file_modes()).session(stored)
    assert_refused(session.error("session/prompt", prompt=ANYTHING), "read-only")
    assert (directory / "sessions.db").read_bytes() == before
    for path in (directory, *directory.iterdir()):
        path.chmod(0o700)
    session.prompt("say again")
    assert answers(session.events()) == ["kept", "again"]


def test_a_store_that_cannot_be_created_is_created_once_it_can(local, tmp_path):
    tmp_path.chmod(0o500)
    editor = local(under=bound_by_file_modes())
    assert_refused(editor.error("session/new", cwd="/", mcpServers=[]), "Permission denied")
    tmp_path.chmod(0o700)
    assert editor.new().prompt("say here") == "here"


def test_a_file_that_is_no_database_is_left_as_it_is(local, directory):
    directory.mkdir()
    (directory / "sessions.db").write_text("shopping list\n" * 100)
    editor = local()
    assert_refused(editor.error("session/new", cwd="/", mcpServers=[]), "not a database")
    assert (directory / "sessions.db").read_text() == "shopping list\n" * 100
    (directory / "sessions.db").rename(directory / "list.txt")
    assert editor.new().prompt("say here") == "here"


@pytest.mark.parametrize("type", ["turn/start", "assistant/message"])
def test_a_damaged_log_is_named_and_harms_no_other_session(local, directory, stored, type):
    loosen(directory)
    with closing(apsw.Connection(str(directory / "sessions.db"))) as database:
        database.execute("DELETE FROM checkpoints")
        database.execute("UPDATE loose_rows SET body = x'00' WHERE type = ?", (type,))
    editor = local()
    assert_refused(editor.session(stored).error("session/load"), "acp-adapter verify")
    assert editor.new().prompt("sleep 0.6\nsay here") == "here"


def test_damage_to_an_open_session_is_told_and_harms_no_other(local, directory):
    damaged = local().new()
    damaged.prompt("say kept")
    with closing(open_store(str(directory))) as store:
        store.execute(
            "INSERT INTO loose_rows SELECT 1, ?, 0, 0, 'turn/start', x'00', NULL, NULL",
            [store.last_seq(1) + 1],
        )
    damaged.editor.wait_until(lambda: "acp-adapter verify" in "".join(damaged.notices()))
    assert damaged.editor.new().prompt("say here") == "here"


def test_a_store_of_a_newer_format_is_left_as_it_is(local, directory, stored):
    set_format(directory, 99)
    before = (directory / "sessions.db").read_bytes()
    editor = local()
    assert_refused(editor.error("session/list"), "format 99")
    assert_refused(editor.session(stored).error("session/load"), "Upgrade")
    assert (directory / "sessions.db").read_bytes() == before
    set_format(directory, FORMAT_VERSION)
    assert editor.load(stored).said() == "kept"


def test_a_database_server_of_a_newer_format_is_refused(start, cluster):
    url = cluster.fresh_url()
    session = start(adapter_command(url)).new()
    session.prompt("say kept")
    execute(url, "UPDATE acp_adapter_format SET version = 99")
    editor = start(adapter_command(url))
    assert_refused(editor.error("session/list"), "format 99")
    execute(url, f"UPDATE acp_adapter_format SET version = {FORMAT_VERSION}")
    assert editor.load(session).said() == "kept"


def test_a_crash_of_the_database_server_in_mid_turn_keeps_all_that_was_shown(start, cluster):
    url = cluster.fresh_url()
    session = start(adapter_command(url)).new()
    session.prompt("say kept")
    request = session.start_prompt("stream 100000 1")
    session.editor.wait_until(lambda: "w9 " in session.said())
    cluster.restart("immediate")
    assert_refused(session.editor.response(request)["error"], "PostgreSQL")
    until(lambda: "result" in session.editor.response(session.start("session.history")))
    assert session.prompt("say again") == "again"
    kept, partial, again = answers(session.events())
    assert (kept + partial).startswith(session.said().removesuffix(again))
    assert faults(session.events()) == []
    assert cluster.password not in session.editor.stderr + str(session.editor.received)
    assert_verified(url)
