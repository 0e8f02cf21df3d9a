"""Claude, then Codex, then Claude again, in one connection."""

import pytest

from tests.real.agents import CLAUDE, CODEX
from tests.real.editor import CAPABILITIES, ScriptedEditor
from tests.support.editor import adapter_command


@pytest.mark.needs(agents=[CLAUDE, CODEX])
def test_one_thread_goes_from_claude_to_codex_and_back(rig):
    (config := rig.home / "config.toml").write_text(rig.config_of(CLAUDE, CODEX))
    command = adapter_command(
        rig.store, agent=None, flags=["--config", config, "--agent", "claude"]
    )
    with ScriptedEditor(rig.prepared(CLAUDE, command), rig.project) as editor:
        editor.initialize(CAPABILITIES)
        session = editor.new()
        session.prompt("The word is aubergine.\nHello Claude")

        reply = session.call("session/set_config_option", configId="adapter-agent", value="codex")
        session.prompt("Now it is fennel.\nHello Codex")
        session.prompt("/agent claude")
        session.prompt("Back with Claude")

        assert "collaboration_mode" in [option["id"] for option in reply["configOptions"]]
        assert [data["entry"] for data in session.logged("agent/bind")] == ["claude", "codex"]
        assert [notice.split()[1] for notice in session.notices()] == ["Codex", "Claude"]
    assert rig.asked("Hello Codex").count("aubergine") == 1
    for words in ("aubergine", "echo: Hello Claude", "fennel", "echo: Hello Codex"):
        assert rig.asked("Back with Claude").count(words) == 1
