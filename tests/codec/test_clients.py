"""The official Python client of ACP 2, and the subcommands on a session of that version."""

import asyncio
import os

import pytest
from acp import spawn_stdio_transport
from acp.experimental import v2
from acp.experimental.v2 import schema

from tests.cli.command import Command
from tests.support.editor import PATIENCE, adapter_command
from tests.support.versioned import VersionedEditor, screen


class Client:
    def __init__(self):
        self.updates, self.questions, self.endings = [], [], asyncio.Queue()

    async def request_permission(self, title, **_):
        self.questions.append(title)
        chosen = {"outcome": "selected", "optionId": "yes"}
        return schema.RequestPermissionResponse.model_validate({"outcome": chosen})

    async def session_update(self, update, **_):
        self.updates.append(update)
        if reason := getattr(update, "stop_reason", None):
            self.endings.put_nowait(reason)

    def take(self, kind):
        return [update for update in self.updates if isinstance(update, kind)]

    def said(self):
        return "".join(chunk.content.text for chunk in self.take(schema.AgentMessageChunk))


@pytest.mark.anyio
@pytest.mark.parametrize("version", [1, 2])
async def test_the_python_sdks_client_of_version_2(tmp_path, caplog, version):
    client, cwd = Client(), str(tmp_path)
    command = adapter_command(tmp_path / "store", ["--protocol", version])
    script = "say One.\ndiff /p/a.txt old new\ntodos A\nask edit Write it"
    async with (
        asyncio.timeout(PATIENCE),
        spawn_stdio_transport(*command, env=os.environ) as (output, input, _),
        v2.connect_to_agent(client, input, output) as agent,
    ):
        await agent.initialize(2, schema.Implementation(name="test", version="1"))
        id = (await agent.new_session(cwd)).session_id
        prompt = await agent.prompt(id, [schema.TextContentBlock(text=script)])
        assert await client.endings.get() == "end_turn"
        assert (client.said(), client.questions) == ("One.allowed", ["Write it"])
        assert len(client.take(schema.SessionPlanUpdate)) == 1

        await agent.prompt(id, [schema.TextContentBlock(text="wait")])
        await agent.cancel_session(id)
        assert await client.endings.get() == "cancelled"
        chosen = await agent.set_config_option("model", id, "large")
        assert "large" in [option.current_value for option in chosen.config_options]
        assert [row.session_id for row in (await agent.list_sessions()).sessions] == [id]

        await agent.close_session(id)
        client.updates.clear()
        await agent.resume_session(id, cwd, replay_from=schema.ReplayFromStartVariant())

    assert client.take(schema.UserMessageChunk)[0].message_id == prompt.message_id
    assert client.said().startswith("One.allowed")
    [diff] = client.take(schema.SessionToolCallUpdate)[0].content
    assert diff.patch.text.endswith("-old\n+new\n")
    assert [record.getMessage() for record in caplog.records] == []


def test_the_subcommands_understand_what_an_agent_of_version_2_wrote(window, tmp_path):
    editor = window(2, 2)
    session = editor.new()
    editor.turn(session, "diff /p/a.txt old new\nterminal echo $((6 * 7))nd\nsubagent Scout say Hi")
    editor.turn(session, "say Done.")
    since = editor.mark()
    replayed = screen(editor.reopen(session), since)
    editor.close()
    command, other = (Command(tmp_path / name, tmp_path) for name in ("store", "other"))

    command("verify")
    shown = command("show", session.id).stdout
    other("import", "-", input=command("export", session.id).stdout.encode())
    other("verify")

    assert [word for word in ("a.txt", "42nd", "Scout", "Done.") if word not in shown] == []
    assert "_untranslated" not in shown
    assert other("show", session.id).stdout == shown
    with VersionedEditor(adapter_command(other.store), tmp_path, 2) as editor:
        editor.initialize()
        assert screen(editor.reopen(session)) == replayed
