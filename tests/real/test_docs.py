"""docs/agents.md speaks of the agents that are run here."""

import re
from pathlib import Path

from tests.real.agents import AGENTS, DEEPAGENTS
from tests.real.install import CLIENTS
from tests.real.table import COLUMNS, PAGE, cell


def test_the_tables_name_the_pinned_versions_and_the_commands():
    assert len(COLUMNS) == len(AGENTS)
    for agent in AGENTS:
        assert cell(agent, "Version") == agent.packages.pins[cell(agent, "Package").strip("`")]
        if agent is DEEPAGENTS:
            assert Path(agent.command[-1]).name in cell(agent, "Command")
        else:
            assert cell(agent, "Command") == f"`{' '.join(agent.command)}`"
    assert f"acpx {CLIENTS.pins['acpx']}" in PAGE


def test_every_row_of_the_tables_is_read_by_a_test():
    source = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    read = set(re.findall(r'cell\(agent, "(.*?)"\)', source))

    assert all(set(column) == read for column in COLUMNS.values())
