"""Going back with real agents, whether a tool or a shell command made the edit."""

import pytest

from tests.real.agents import CLAUDE, CODEX
from tests.real.editor import CAPABILITIES, ScriptedEditor
from tests.real.mock_model import CONTENT
from tests.rewind.project import git, put, tree
from tests.support.editor import adapter_command


@pytest.mark.parametrize("agent", [CLAUDE, CODEX])
def test_a_rewind_takes_back_files_and_what_the_model_knows(rig, agent):
    shell = "ESCALATE" if agent is CODEX else "SHELL"  # Codex starts with a read-only sandbox
    git(rig.project, "init", "-q")
    put(rig.project, before := {"notes.txt": b"one\r\n", "old.txt": b"old\n"})
    with rig.editor(agent) as editor:
        session = editor.new()
        session.prompt("The word is aubergine.\nHello")
        session.prompt(f"Now it is fennel.\nWRITE {rig.project / 'new.txt'}")
        session.prompt(f"{shell} echo two >> notes.txt && mv old.txt moved.txt")
        after = {"notes.txt": b"one\r\ntwo\n", "moved.txt": b"old\n", "new.txt": CONTENT.encode()}
        assert tree(rig.project) == after
        assert session.prompt("/diff").endswith("4 files changed, +3 \N{MINUS SIGN}1")

        assert "Now it is fennel." in session.prompt("/rewind 2")
        assert tree(rig.project) == before
        session.prompt("/rewind undo")
        assert tree(rig.project) == after
        session.prompt("/rewind 2")
        session.prompt("Which word?")

    assert tree(rig.project) == before
    assert rig.asked("Which word?").count("aubergine") == 1
    assert "fennel" not in rig.asked("Which word?")
    assert "echo two" not in rig.asked("Which word?")


@pytest.mark.needs(agents=[CLAUDE, CODEX])
def test_a_rewind_goes_back_across_a_change_of_agent(rig):
    git(rig.project, "init", "-q")
    (config := rig.home / "config.toml").write_text(rig.config_of(CLAUDE, CODEX))
    flags = ["--config", config, "--agent", "claude"]
    command = rig.prepared(CLAUDE, adapter_command(rig.store, agent=None, flags=flags))
    with ScriptedEditor(command, rig.project) as editor:
        editor.initialize(CAPABILITIES)
        session = editor.new()
        session.prompt("The word is aubergine.\nHello Claude")
        session.prompt("Now it is fennel.\nSHELL touch by-claude")
        session.prompt("/agent codex")
        session.prompt(f"Now it is radish.\nWRITE {rig.project / 'by-codex'}")

        assert session.prompt("/rewind 2").startswith("Removed `by-claude`, `by-codex`.")
        session.prompt("On with Codex")
        session.prompt("/agent claude")
        session.prompt("Back with Claude")

    assert tree(rig.project) == {}
    for asked in map(rig.asked, ("On with Codex", "Back with Claude")):
        assert [asked.count(word) for word in ("aubergine", "fennel", "radish")] == [1, 0, 0]
