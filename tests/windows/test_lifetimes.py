import os
import signal
import sys

import pytest

from acp_conformance.family import living
from acp_conformance.session import Session, chunk, of_type, text_block
from tests.windows.support import ADAPTER, AGENT, kill_alone, run, until, wait_until_gone

# It starts a process that detaches in every way, exits, and so leaves that one an orphan.
DETACHING = """
import subprocess, sys
flags = subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP
none = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
open(sys.argv[1], "w").write(str(subprocess.Popen(sleeper, creationflags=flags, **none).pid))
"""


def wrapped(folder):
    """An agent behind a shim that first leaves an orphan, and the file with that one's pid."""
    (folder / "detach.py").write_text(DETACHING)
    lines = f'@"{sys.executable}" "%~dp0detach.py" "%~dp0pid"', f'@"{AGENT[0]}" -m {AGENT[2]} %*'
    (folder / "wrapper.cmd").write_text("\n".join(lines))
    return [str(folder / "wrapper.cmd")], folder / "pid"


def tree_of(session, orphan):
    pids = {int(session.prompt("pid")), int(session.prompt("child")), int(orphan.read_text())}
    assert pids <= living()
    return pids


@pytest.mark.short
def test_the_end_of_input_ends_a_stubborn_agent_and_its_whole_tree(window, tmp_path):
    agent, orphan = wrapped(tmp_path)
    server = window("--stubborn", agent=agent)
    pids = tree_of(Session.new(server, str(tmp_path)), orphan)
    assert server.stop() == 0
    wait_until_gone(*pids)


@pytest.fixture(params=["sqlite", "postgres"])
def either_store(request, monkeypatch):
    if request.param == "postgres":
        url = os.getenv("POSTGRES_URL") or pytest.skip("PostgreSQL is not installed.")
        monkeypatch.setenv("ACP_ADAPTER_STORE", url)


@pytest.mark.usefixtures("either_store")
@pytest.mark.short
def test_two_windows_share_a_session_and_one_goes_on_when_the_other_is_killed(window, tmp_path):
    agent, orphan = wrapped(tmp_path)
    first = Session.new(window("--stubborn", agent=agent), str(tmp_path))
    pids, second = tree_of(first, orphan), first.on(window())
    second.open("session/load")

    first.hold_turn("say seen by both\nsay working")
    second.wait_update(chunk("working"))
    waiting = second.start_prompt("say my turn")
    assert second.values()["status"]["turn"] == 3  # the lease keeps the fourth out
    kill_alone(first.server)
    wait_until_gone(*pids)

    assert second.server.result(waiting) == {"stopReason": "end_turn"}
    ends = [end["data"]["reason"]["kind"] for end in of_type(second.events(), "turn/end")]
    assert ends == ["completed", "completed", "interrupted", "completed"]
    assert "seen by both" in second.prompt("recall")
    assert run(*ADAPTER, "verify").returncode == 0


def test_a_killed_agent_takes_its_child_along_and_is_started_again(window, tmp_path):
    session = Session.new(window(), str(tmp_path))
    agent, child = int(session.prompt("pid")), int(session.prompt("child"))
    held = session.hold_turn()
    os.kill(agent, signal.SIGTERM)
    assert "exited with status 15" in session.server.response(held)["error"]["message"]
    wait_until_gone(child)
    assert session.prompt("say back") == "back"


def test_a_plugin_that_computes_without_end_is_stopped(window, tmp_path):
    (plugin := tmp_path / "spin.py").write_text(
        "from acp_adapter.plugin import watchdog\n"
        "watchdog.BLOCKING_SECONDS = 0.5\n"
        "async def spin(call):\n    while True: pass\n"
        "def setup(host): host.commands.register('spin', '', spin)\n"
    )
    session = Session.new(window(flags=["--plugin", plugin]), str(tmp_path))
    session.call("session/prompt", prompt=[text_block("/spin")])
    [done] = until(lambda: of_type(session.events(), "command/done"), "the command's end")
    assert "blocked for 0.5 s" in done["data"]["text"]
    assert session.prompt("say fine") == "fine"
