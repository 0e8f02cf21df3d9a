"""Logging in, choosing, answering the agent, and going on after the adapter's death."""

import json
import os
import signal
import subprocess
import sys

import anyio
import pytest

from acp_adapter.client import PermissionNode, RpcError
from tests.client.support import outline, talk, until

pytestmark = pytest.mark.anyio

AGENT = [sys.executable, "-m", "acp_conformance.agent"]
V1, V2 = [*AGENT, "--protocol", "1"], [*AGENT, "--protocol", "2"]


def permissions(session):
    return [entry for entry in session.flow if isinstance(entry, PermissionNode)]


def chosen(session):
    return {option["id"]: option["currentValue"] for option in session.options}


async def question(session):
    with anyio.fail_after(60):
        async for _ in session.watch_all():
            if waiting := [node for node in permissions(session) if node.answerable]:
                break
    return waiting[0]


async def kill(adapter):
    os.kill(adapter.pid, signal.SIGKILL)
    await until(lambda: adapter.error)


async def test_options_modes_and_commands_are_live(start_adapter):
    async with start_adapter(agent=[*V1, "--commands", "review"]) as adapter:
        session = await adapter.new_session()
        assert (chosen(session)["model"], session.modes["currentModeId"]) == ("small", "default")
        await until(lambda: {"review", "rename"} <= {c["name"] for c in session.commands})

        await session.set_option("model", "large")
        await session.set_mode("edit")
        assert (chosen(session)["model"], session.modes["currentModeId"]) == ("large", "edit")
        told = json.loads((await session.prompt("settings\nmode default")).text)
        assert told == {"mode": "edit", "options": {"model": "large"}}
        assert session.modes["currentModeId"] == "default"

        await session.set_option("permissions", "read-only")
        assert session.values["permissions"]["currentValue"] == "read-only"


async def test_sessions_are_listed_renamed_forked_and_deleted(start_adapter, tmp_path):
    async with start_adapter(agent=()) as adapter:
        for _ in range(51):
            await adapter.call("session/new", {"cwd": "/", "mcpServers": []})
        session = await adapter.new_session(tmp_path)
        first = await session.execute("/help")
        await session.execute("/rename Second")
        fork = await adapter.fork_session(session.id, first.seq + 1)
        assert outline(fork) == ["/help success"]
        await adapter.rename_session(fork.id, "Copy")
        await adapter.delete_session(session.id)
        assert [row["title"] for row in await adapter.list_sessions(tmp_path)] == ["Copy"]
        assert len(await adapter.list_sessions()) == 52


@pytest.mark.parametrize("agent", [V1, V2], ids=["acp1", "acp2"])
async def test_a_permission_request_waits_in_the_flow_for_its_answer(start_adapter, agent):
    script = "ask edit One\nask edit Two\nask edit Three"
    async with start_adapter(agent=agent, hold_permissions=True) as adapter:
        session = await adapter.new_session()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(session.prompt, script)
            first = await question(session)
            assert first.call["rawInput"] == {"title": "One"}
            with pytest.raises(ValueError, match="'yes', 'always', 'no'"):
                session.answer(first, "maybe")
            assert [session.answer(first, "yes"), session.answer(first, "no")] == [True, False]
            session.answer(await question(session), None)
            await question(session)
            session.cancel()
    assert [node.status for node in permissions(session)] == ["allowed", "rejected", "cancelled"]
    assert outline(session)[1:5] == [
        "One completed",
        "assistant: allowed",
        "Two failed",
        "assistant: rejected",
    ]


@pytest.mark.parametrize("subagents", [True, False])
async def test_a_subagent_asks_at_the_top_and_works_under_its_call(start_adapter, subagents):
    async with start_adapter(agent=V2, hold_permissions=True, subagents=subagents) as adapter:
        session = await adapter.new_session()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(session.prompt, "subagent Explorer ask edit Write")
            session.answer(await question(session), "yes")
    prompt, call, asked = session.flow
    [subagent] = call.nodes
    assert (prompt.turn, call.call["title"], asked.status) == (1, "Explorer", "allowed")
    assert subagent.call["toolCallId"] == f"subagent:{asked.subagent}"
    assert subagent.nodes[-1].text == "allowed"


async def test_handlers_serve_files(start_adapter):
    files = {"/a": "one\r\ntwo\x0c\nthree"}

    async def read_file(path):
        if path not in files:
            raise FileNotFoundError(f"no {path}")
        return files[path]

    async def write_file(path, text):
        files[path] = text

    async with start_adapter(agent=V1, read_file=read_file, write_file=write_file) as adapter:
        session = await adapter.new_session()

        async def read(**params):
            step = f"request fs/read_text_file {json.dumps(params)}"
            return json.loads((await session.prompt(step)).text)

        assert (await session.prompt("write /b Hello\nread /b")).text == "writtenHello"
        assert (await read(path="/a", line=2, limit=1))["result"] == {"content": "two\x0c\n"}
        assert (await read(path="/c"))["error"] == {"code": -32002, "message": "no /c"}


async def test_a_terminals_output_shows_while_it_runs(start_adapter):
    seen = anyio.Event()

    async def run_terminal(request, write):
        write(f"running {request['command']}\n")
        await seen.wait()
        write("done\n")
        return 0

    async with start_adapter(agent=V1, run_terminal=run_terminal) as adapter:
        session = await adapter.new_session()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(session.prompt, "terminal make")
            await until(lambda: "running make\n" in [getattr(n, "output", 0) for n in session.flow])
            seen.set()
    done = session.flow[-1]
    assert (done.output, done.call["content"][0]["content"]["text"]) == ("", "running make\ndone\n")


async def test_a_terminal_is_limited_killed_and_released(start_adapter):
    async def run_terminal(request, write):
        write("aé€")
        await anyio.sleep_forever()

    async with start_adapter(agent=V1, run_terminal=run_terminal) as adapter:
        session = await adapter.new_session()

        async def ask(method, **params):
            reply = await session.prompt(f"request terminal/{method} {json.dumps(params)}")
            return json.loads(reply.text).get("result")

        id = await ask("create", command="yes", outputByteLimit=4)
        assert await ask("output", **id) == {"output": "€", "truncated": True}
        await ask("kill", **id)
        assert await ask("wait_for_exit", **id) == {"exitCode": None, "signal": "SIGKILL"}
        assert [await ask("release", **id), await ask("output", **id)] == [{}, None]


async def test_a_turn_is_diffed_and_rewound_from_its_prompt(start_adapter, tmp_path):
    subprocess.run(["git", "init", "-q", folder := tmp_path / "project"], check=True)
    async with start_adapter(agent=V2) as adapter:
        session = await adapter.new_session(folder)
        await session.prompt("ask edit Write\nwrite a.txt Hello")
        [file] = (await session.diff())["files"]
        assert (file["path"], file["newText"]) == ("a.txt", "Hello")

        (folder / "a.txt").write_text("Mine")
        with pytest.raises(RpcError, match=r"a\.txt"):
            await session.rewind(session.flow[0].turn)
        await session.rewind(session.flow[0].turn, force=True)
        assert [entry.role for entry in session.flow] == ["notice"]
    assert not (folder / "a.txt").exists()


async def test_stderr_comes_by_the_line_also_from_an_adapter_that_does_not_start(start_adapter):
    lines = []
    with pytest.raises(RpcError):
        async with start_adapter(args=["--nonsense"], on_stderr=lines.append):
            pass
    assert any("--nonsense" in line for line in lines)


async def test_a_restart_logs_in_again_and_keeps_settings_and_the_cut_off_turn(start_adapter):
    async with start_adapter(agent=[*V1, "--auth"], hold_permissions=True) as adapter:
        with pytest.raises(RpcError) as refused:
            await adapter.new_session()
        assert refused.value.code == -32000
        await adapter.login(adapter.initialized["authMethods"][0]["id"])
        session = await adapter.new_session()
        await session.set_option("model", "large")

        async def cut_off():
            with pytest.raises(RpcError, match="SIGKILL"):
                await session.prompt("say Half\nask edit Write")

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(cut_off)
            await question(session)
            await kill(adapter)
        await adapter.restart()

        assert outline(session)[1:] == [
            "assistant: Half",
            "Write failed",
            "notice: This turn was interrupted.",
        ]
        assert [(n.status, n.answerable) for n in permissions(session)] == [("cancelled", False)]
        assert (adapter.error, chosen(session)["model"]) == (None, "large")
        assert (await session.prompt("say Again")).text == "Again"


async def test_a_restart_reads_all_that_was_missed(start_adapter):
    async with start_adapter() as adapter, start_adapter() as other:
        session, doomed = await adapter.new_session(), await adapter.new_session()
        await talk(session, 1)
        await kill(adapter)
        elsewhere = await other.open_session(session.id)
        await talk(elsewhere, 30)
        said = outline(elsewhere)
        await other.delete_session(doomed.id)

        await adapter.restart()
        assert (outline(session), session.has_more) == (said, False)
        with pytest.raises(RpcError, match="deleted"):
            await doomed.prompt("say Hello")

        living = adapter.pid
        await adapter.restart()
        with pytest.raises(ProcessLookupError):
            os.kill(living, 0)
        late = await adapter.fork_session(session.id)
        assert late.has_more
        await late.load_back_to(0)
        assert outline(late) == said
    with pytest.raises(RpcError, match="async with"):
        await adapter.restart()
