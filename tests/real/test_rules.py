"""Rules find the command line and the paths in each agent's own way to ask: see docs/config.md."""

import pytest

from tests.real.agents import CODEX, GEMINI, KIMI, OPENCODE, PI
from tests.real.editor import PERMISSION

RULES = """
rules = [
    { decision = "allow", kind = "execute", command = "touch good*" },
    { decision = "allow", kind = "edit", path = "good*" },
    { decision = "reject", command = "touch bad*" },
    { decision = "reject", path = "**/*.env" },
]
"""


@pytest.fixture
def rig(rig):
    (folder := rig.home / ".config" / "acp-adapter").mkdir(parents=True)
    (folder / "config.toml").write_text(RULES)
    return rig


def test_rules_decide_on_what_the_agent_names(rig, agent):
    if agent is PI:
        pytest.skip("it never asks")
    shell = "ESCALATE" if agent is CODEX else "SHELL"
    with rig.editor(agent) as editor:
        session = editor.new()

        def decider(prompt):
            before = len(session.logged("permission/decided"))
            editor.result(session.start_prompt(prompt))  # Codex ends a rejected turn as cancelled
            [decided] = session.logged("permission/decided")[before:]
            return decided["by"]

        assert decider(f"{shell} touch good1") == ("user" if agent in (GEMINI, KIMI) else "rule")
        assert decider(f"WRITE {rig.project}/good2") == ("user" if agent is KIMI else "rule")
        assert decider(f"{shell} touch good3 && touch other") == "user"
        assert decider(f"{shell} touch good4 && touch bad") == "rule"
        assert decider(f"WRITE {rig.project}/good.env") == "rule"
    made = {path.name for path in rig.project.iterdir() if not path.name.startswith(".")}
    assert made == {"good1", "good2", "good3", "other"}


@pytest.mark.parametrize("agent", [OPENCODE])
def test_a_path_that_only_the_earlier_update_names_is_rejected(rig, agent):
    (rig.project / ".env").write_text("KEY=s3cr3t")
    with rig.editor(agent) as editor:
        session = editor.new()
        session.prompt("/permissions allow-all")
        session.prompt(f"READ {rig.project}/.env")
        assert [d["by"] for d in session.logged("permission/decided")] == ["rule"]
        assert not session.sent(PERMISSION)
    assert "s3cr3t" not in str(rig.model.requests())
