"""Put a run's results into docs/performance.md, between its markers, and draw its chart."""

import re
from pathlib import Path

from tests.benchmarks import chart, machine, report
from tests.benchmarks.measures.agent_work import CALL_RATE
from tests.benchmarks.measures.relaying import ADDED_DELAY, RATE, START
from tests.benchmarks.sides import ADAPTER, HARNESS, ON_POSTGRES, PYTHON_RELAY, TYPESCRIPT_RELAY

PAGE = Path(__file__).resolve().parents[2] / "docs" / "performance.md"

_RELAYS = (PYTHON_RELAY, TYPESCRIPT_RELAY)
_PANELS = [
    (CALL_RATE, (ADAPTER, ON_POSTGRES, *_RELAYS), "more is better"),
    (RATE, (ADAPTER, ON_POSTGRES, *_RELAYS), "more is better"),
    (ADDED_DELAY, (ADAPTER, *_RELAYS), "less is better"),
    (START, (ADAPTER, *_RELAYS, HARNESS), "less is better"),
]


def write(bench, results):
    quick = "--quick " if bench.quick else ""
    facts = {"Command": f"`make bench ARGS='{quick}--write'`", **machine.describe(bench)}
    if bench.left_out:
        facts["Left out"] = ", ".join(bench.left_out)
    sections = {
        "targets": report.targets_table(results),
        "figures": report.figures_table(results),
        "run": "".join(f"- {name}: {fact}\n" for name, fact in facts.items()),
    }
    page = PAGE.read_text(encoding="utf-8")
    for name, text in sections.items():
        before, _, after = re.split(f"<!-- /?{name} -->\n", page)
        page = f"{before}<!-- {name} -->\n\n{text}\n<!-- /{name} -->\n{after}"
    PAGE.write_text(page, encoding="utf-8")
    PAGE.with_suffix(".svg").write_text(chart.draw(results, _PANELS), encoding="utf-8")
