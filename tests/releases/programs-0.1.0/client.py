"""A script written against the Python client of release 0.1.0. Usage: client.py STORE"""

import asyncio
import os
import sys
from pathlib import Path

from acp_adapter.client import (
    Adapter,
    CommandNode,
    Frame,
    MessageNode,
    Node,
    PermissionHandler,
    Reply,
    RpcError,
    Session,
    ToolNode,
    UnknownCommand,
    spawn,
    view_command,
)

STORE = sys.argv[1]
PLUGIN = str(Path(__file__).with_name("notebook.py"))


async def allow_edits(request: dict) -> str | None:
    if request["toolCall"]["kind"] != "edit":
        return None
    return next(o["optionId"] for o in request["options"] if o["kind"] == "allow_once")


async def raised(kind: type[Exception], call) -> Exception:
    try:
        await call
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


async def take_turns(session: Session) -> None:
    updates = []
    reply = await session.prompt("think Hm\nsay Hello\ntool read Look", on_update=updates.append)
    assert isinstance(reply, Reply)
    assert (reply.stop_reason, reply.text) == ("end_turn", "Hello")
    assert {"agent_thought_chunk", "tool_call"} <= {update["sessionUpdate"] for update in updates}

    nodes: list[Node] = list(session.nodes)
    user, answer = [node for node in nodes if isinstance(node, MessageNode)]
    [tool] = [node for node in nodes if isinstance(node, ToolNode)]
    assert (user.role, answer.role, answer.status) == ("user", "assistant", "settled")
    assert (answer.text, answer.truncated) == ("Hello", False)
    assert answer.content[0] == {"type": "reasoning", "text": "Hm"}
    assert (tool.call["title"], tool.call["status"], tool.settled) == ("Look", "completed", True)
    assert user.seq < answer.seq < tool.seq

    assert (await session.prompt([{"type": "text", "text": "ask edit Change"}])).text == "allowed"
    assert (await session.prompt("ask execute Run")).text == "rejected"
    reply = await session.prompt("say working\nwait", on_update=lambda _: session.cancel())
    assert reply.stop_reason == "cancelled"
    error = await raised(RpcError, session.prompt("fail -32000 Log in"))
    assert (error.code, error.message) == (-32000, "Log in")


async def run_commands(adapter: Adapter, session: Session) -> None:
    done = await session.execute("/rename Greetings")
    assert isinstance(done, CommandNode)
    assert (done.name, done.args, done.status) == ("rename", "Greetings", "success")
    assert done.id
    assert session.values["title"] == "Greetings"
    assert view_command(done, {"rename": lambda node: node.args}) == "Greetings"
    assert view_command(done, {}).startswith("/rename Greetings [success]")
    failed = await session.execute("/note")
    assert failed.status == "error"
    assert "Say what to note." in failed.text
    await raised(UnknownCommand, session.execute("/no-such-command"))

    with adapter.frames() as frames:
        await session.call("goal.create", objective="Ship it")
        async for frame in frames:
            assert isinstance(frame, Frame)
            if frame.method.endswith("session/projection") and frame.params["key"] == "goal":
                break
    async for goal in session.watch("goal"):
        if goal is not None:
            assert goal["goal"]["objective"] == "Ship it"
            break
    assert await anext(aiter(session.watch("no-such-key", default=7))) == 7


async def main() -> None:
    handler: PermissionHandler = allow_edits
    async with spawn(
        ["acp-scripted-agent"], store=STORE, plugins=[PLUGIN], on_permission=handler
    ) as adapter:
        assert adapter.pid > 0
        session = await adapter.new_session(cwd=".", mcp_servers=())
        await take_turns(session)
        await run_commands(adapter, session)
        for number in range(26):
            await session.prompt(f"say {number}")
        await session.close()

    async with spawn(
        command=["acp-adapter"],
        args=["--checkpoint-events", "10"],
        env={**os.environ, "ACP_ADAPTER_STORE": STORE},
        stderr=sys.stderr.fileno(),
    ) as adapter:
        listed = await adapter.call("session/list", {})
        assert [row["sessionId"] for row in listed["sessions"]] == [session.id]
        again = await adapter.open_session(session.id, cwd=None, mcp_servers=())
        assert (again.values["title"], again.has_more) == ("Greetings", True)
        await again.load_older(max_messages=100)
        assert not again.has_more
        assert again.nodes[0].text.startswith("think Hm")
        assert (await raised(RpcError, adapter.open_session("unknown"))).code == -32002
    print("ok")


asyncio.run(main())
