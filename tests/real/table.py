"""The tables of docs/agents.md. The tests take from them what to expect of each agent."""

from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "agents.md").read_text()


def _columns():
    section = PAGE.partition("## What works with which agent")[2].partition("\n## ")[0]
    for table in section.split("\n\n"):
        if table.startswith("| |"):
            _, _, *rows = (line.split("|")[1:-1] for line in table.splitlines())
            labels, *columns = zip(*([text.strip() for text in row] for row in rows), strict=True)
            yield from (dict(zip(labels, column, strict=True)) for column in columns)


COLUMNS = {column["Package"].strip("`"): column for column in _columns()}


def cell(agent, row):
    return COLUMNS[next(iter(agent.packages.pins))][row]
