"""The blocking facade."""

import asyncio
import os
import subprocess
import sys

import pytest

from acp_adapter import client
from acp_adapter.client import RpcError, blocking

AGENT = [sys.executable, "-m", "acp_conformance.agent", "--protocol", "1"]


@pytest.mark.parametrize("name", ["Adapter", "Session"])
def test_it_has_the_members_of_the_async_client(name):
    public = {member for member in vars(getattr(client, name)) if not member.startswith("_")}
    assert public - set(dir(getattr(blocking, name))) <= {"frames"}


def test_it_works_inside_a_running_loop_as_in_a_notebook(store):
    def run_terminal(request, write):
        write("built")
        return 0

    def on_permission(request):
        return "yes" if session.values["status"]["turn"] == 1 else None

    async def cell():
        nonlocal session
        handlers = {"on_permission": on_permission, "run_terminal": run_terminal}
        with blocking.spawn(AGENT, store=store, read_file=str.upper, **handlers) as adapter:
            session = adapter.new_session()
            assert session.prompt("ask edit Write\nread /a").text == "allowed/A"
            session.prompt("terminal make")
            assert session.flow[-1].call["content"][0]["content"]["text"] == "built"
            titles = session.watch("title")
            next(titles)
            assert session.execute("/rename Cell").status == "success"
            assert next(titles) == "Cell"
            with pytest.raises(RpcError, match="Log in"):
                session.prompt("fail -32000 Log in")
            return adapter.pid

    session = None
    with pytest.raises(ProcessLookupError):
        os.kill(asyncio.run(cell()), 0)


def test_a_turn_ends_by_a_cancel_from_on_update_or_by_ctrl_c(store):
    def interrupt(update):
        if update["sessionUpdate"] == "agent_message_chunk":
            raise KeyboardInterrupt

    with blocking.spawn(AGENT, store=store) as adapter:
        session = adapter.new_session()
        assert session.prompt("say A\nwait", lambda _: session.cancel()).stop_reason == "cancelled"
        with pytest.raises(KeyboardInterrupt):
            session.prompt("say B\nwait", interrupt)
        assert session.prompt("say C").text == "C"


def test_a_script_that_never_closes_the_adapter_still_ends(store):
    script = f"""
from acp_adapter.client.blocking import spawn
adapter = spawn({AGENT!r}, store={str(store)!r}, on_permission=lambda _: "yes")
print(adapter.new_session().prompt("ask edit Write").text, adapter.pid)
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    text, pid = ran.stdout.split()
    assert (text, ran.stderr) == ("allowed", "")
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)
