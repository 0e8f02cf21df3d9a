"""`agents`: those that have a name here, and whether each starts."""

import logging
import shlex
from argparse import Namespace

import anyio

from acp_adapter.agent.process import RESTARTS
from acp_adapter.agent.secrets import Secrets
from acp_adapter.cli.headless import headless_agent
from acp_adapter.cli.manual import NO_AGENTS
from acp_adapter.cli.plain import complain, inert, one_line, print_json
from acp_adapter.config import AgentEntry, known_agents
from acp_adapter.system import find_program
from acp_wire.codec import Json, as_object, as_objects, as_text
from acp_wire.errors import RpcError


def agents(arguments: Namespace) -> int:
    configured = arguments.config.entries
    entries = configured | {n: e for n, e in known_agents().items() if n not in configured}
    if not entries:
        complain(NO_AGENTS)
        return int(arguments.check)
    logging.disable()  # an agent's row tells of its failure
    width, status = max(map(len, entries)), 0
    for entry in entries.values():
        row = _row(entry, arguments.config.values["default_agent"])
        if arguments.check:
            row |= anyio.run(_check, entry, arguments.timeout)
            status |= not row["ok"]
        if arguments.json:
            print_json(row)
        else:
            lines = "\n".join(_lines(row)).replace("\n", "\n" + " " * (width + 2))
            print(inert(f"{entry.name:{width}}  {lines}"), flush=True)
    return status


def _row(entry: AgentEntry, default: str | None) -> Json:
    return {
        "name": entry.name,
        "command": list(entry.command),
        "program": find_program(entry.command[0], entry.env),
        "configured": entry.is_configured,
        "default": entry.name == default,
    }


async def _check(entry: AgentEntry, seconds: float) -> Json:
    secrets, problem = Secrets(), f"It did not answer initialize in {seconds:g} s."
    async with anyio.create_task_group() as tasks:
        agent = headless_agent(entry, tasks, secrets, say=lambda line: None)
        try:
            with anyio.move_on_after(seconds):
                reply = (await agent.connection()).initialized | {"protocolVersion": agent.version}
                return {"ok": True, "initialize": secrets.redact_json(reply)}
        except RpcError as error:
            problem = secrets.redact(error.message.replace(RESTARTS, ""))
        finally:
            await agent.stop()
    return {"ok": False, "error": problem}


def _lines(row: Json) -> list[str]:
    notes = ["configured" if row["configured"] else "found on PATH"]
    notes += ["default"] * row["default"] + ["program not found"] * (not row["program"])
    lines = [one_line(f"{shlex.join(row['command'])} ({', '.join(notes)})")]
    if "error" in row:
        lines.append(f"failed: {row['error']}")
    if reply := row.get("initialize"):
        info = as_object(reply.get("agentInfo"))
        who = one_line(f"{as_text(info.get('name'))} {as_text(info.get('version'))}")
        lines.append(f"ok: {who or 'it gives no name'}, ACP {reply['protocolVersion']}")
        if logins := [as_text(m.get("name")) for m in as_objects(reply.get("authMethods"))]:
            lines.append(one_line(f"logins: {', '.join(logins)}"))
    return lines
