"""A turn, a change of agent, a rewind and a restart. It needs no key and no network."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from acp_adapter.client import Adapter, CommandNode, Node, Session, ToolNode, spawn

# The scripted agent has no model: it does what each line of the prompt says.
AGENT = [sys.executable, "-m", "acp_conformance.agent"]
GOOD_TURN = """Fix the flaky test
todos Add a lock
say Two workers pop the same job. A lock will fix it.
tool edit Edit jobs.py
write jobs.py with lock: job = queue.pop()"""
BAD_TURN = """Make it faster
say The queue is the slow part, so I will drop it.
tool edit Edit jobs.py
write jobs.py job = None"""


def make_project(project: Path) -> None:
    project.mkdir()
    (project / "jobs.py").write_text("job = queue.pop()")
    # Files are recorded only in a git work tree. Without one, the rewind says so.
    if shutil.which("git"):
        subprocess.run(["git", "init", "--quiet"], cwd=project, check=True)


def write_config(file: Path) -> None:
    entries = (
        f"[agents.{name}]\ncommand = {json.dumps([*AGENT, '--name', name], ensure_ascii=False)}\n"
        for name in ("first", "second")
    )
    file.write_text("".join(entries), encoding="utf-8")


def start_adapter(config: Path, project: Path) -> AbstractAsyncContextManager[Adapter]:
    async def write_file(path: str, text: str) -> None:
        (project / path).write_text(text)

    return spawn(
        args=["--config", str(config), "--agent", "first"],
        store=config.with_name("store"),
        write_file=write_file,
        # With a name for the machine, the adapter keeps nothing in your home.
        env={**os.environ, "ACP_ADAPTER_MACHINE": "demo"},
    )


def step(title: str) -> None:
    print(f"\n{title}")


def show(label: str, text: str) -> None:
    first_line = text.partition("\n")[0]
    print(f"   {label:10} {first_line}")


def show_node(node: Node) -> None:
    if isinstance(node, CommandNode):
        show("user", f"/{node.name} {node.args}".rstrip())
        show("adapter", node.text)
    elif isinstance(node, ToolNode):
        show("tool", node.call["title"])
    else:
        show(node.role, node.text)


async def send(session: Session, prompt: str) -> None:
    seen = max((node.seq for node in session.nodes), default=-1)
    await session.prompt(prompt)
    for node in session.nodes:
        if node.seq > seen:
            show_node(node)


async def converse(session: Session, file: Path) -> None:
    step("1. A turn of the agent 'first', which edits a file.")
    await send(session, GOOD_TURN)
    show("on disk", file.read_text())
    step("2. A change of agent. 'second' is handed the conversation, and breaks the file.")
    await send(session, "/agent second")
    await send(session, BAD_TURN)
    show("on disk", file.read_text())
    step("3. A rewind of that turn.")
    await send(session, "/rewind")
    show("on disk", file.read_text())


def read_back(session: Session) -> None:
    step("4. A restart. A new adapter has the conversation that still stands:")
    for node in session.nodes:
        show_node(node)
    step("5. It also has these values, which a client gets ready to show:")
    for key in ("title", "todos", "changes"):
        show(key, json.dumps(session.values[key]))


async def main() -> None:
    with TemporaryDirectory() as scratch:
        config, project = Path(scratch, "config.toml"), Path(scratch, "project")
        make_project(project)
        write_config(config)
        async with start_adapter(config, project) as adapter:
            session = await adapter.new_session(project)
            await converse(session, project / "jobs.py")
        async with start_adapter(config, project) as adapter:
            read_back(await adapter.open_session(session.id))


if __name__ == "__main__":
    anyio.run(main)
