"""From an installed agent to an editor entry, with no config file."""

import json

import pytest

from tests.real.agents import AGENTS, DEEPAGENTS
from tests.real.editor import ScriptedEditor
from tests.support.editor import ADAPTER


@pytest.mark.parametrize("agent", [each for each in AGENTS if each is not DEEPAGENTS])
def test_a_known_agent_passes_its_check_and_serves_the_printed_entry(rig, agent):
    checked = map(json.loads, rig.run(agent, ADAPTER, "agents", "--check", "--json").splitlines())
    assert [(row["name"], row["ok"]) for row in checked] == [(agent.name, True)]
    [entry] = json.loads(rig.run(agent, ADAPTER, "setup", "zed"))["agent_servers"].values()
    command = ["env", f"PATH={entry['env']['PATH']}", entry["command"], *entry["args"]]
    with ScriptedEditor(rig.prepared(agent, command), rig.project) as editor:
        editor.initialize()
        assert "echo: " in editor.new().prompt("Hello")
