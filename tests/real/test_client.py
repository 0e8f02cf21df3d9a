"""The Python client's flow, with real agents."""

import anyio
import pytest

from acp_adapter.client import PermissionNode, ToolNode, spawn
from tests.real.agents import CLAUDE, CODEX
from tests.support.editor import ADAPTER, PATIENCE

pytestmark = pytest.mark.anyio


def adapter_for(rig, agent):
    command = rig.prepared(agent, [str(ADAPTER)])
    how = {"store": rig.store, "hold_permissions": True, "subagents": True}
    return spawn(agent.command, command=command, **how)


async def allow_until(session, condition):
    with anyio.fail_after(PATIENCE):
        async for _ in session.watch_all():
            for entry in session.flow:
                if isinstance(entry, PermissionNode) and entry.answerable:
                    once = next(o for o in entry.options if o["kind"] == "allow_once")
                    session.answer(entry, once["optionId"])
            if condition():
                return


def tools(entries):
    return [entry for entry in entries if isinstance(entry, ToolNode)]


@pytest.mark.parametrize("agent", [CLAUDE, CODEX])
async def test_a_subagent_works_under_its_call(rig, agent):
    """These two report no call that starts it, so it is the one that stands for the subagent."""
    target = rig.project / "out.txt"

    def has_worked():
        return any(work.settled for node in tools(session.flow) for work in tools(node.nodes))

    async with adapter_for(rig, agent) as adapter, anyio.create_task_group() as tasks:
        session = await adapter.new_session(rig.project)
        tasks.start_soon(session.prompt, f"DELEGATE WRITE {target}")
        await allow_until(session, has_worked)
    assert target.exists()


@pytest.mark.parametrize("agent", [CODEX])
async def test_shell_output_shows_while_the_command_runs(rig, agent):
    command = "until [ -e seen ]; do echo tick; sleep 0.2; done"
    async with adapter_for(rig, agent) as adapter, anyio.create_task_group() as tasks:
        session = await adapter.new_session(rig.project)
        tasks.start_soon(session.prompt, f"SHELL {command}")
        await allow_until(session, lambda: any("tick" in n.output for n in tools(session.flow)))
        (rig.project / "seen").touch()
