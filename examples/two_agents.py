"""Give one task to two agents, each in a git worktree of its own, and compare changes and cost.

    python examples/two_agents.py 'Add a --verbose flag' claude codex

Run it in a git repository. Both start from HEAD, and may do anything that you may.
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any


def attempt(task: str, seconds: float, agent: str, worktree: Path) -> dict[str, Any] | None:
    """The result object, which is missing if no session came about."""
    run = ["acp-adapter", "run", "--json", f"--agent={agent}", f"--cwd={worktree}"]
    run += ["--permissions=allow-all", f"--timeout={seconds}", "-"]
    with open(f"{worktree}.log", "wb") as log:
        done = subprocess.run(run, input=task.encode(), stdout=subprocess.PIPE, stderr=log)
    return json.loads(done.stdout) if done.stdout else None


def summary(result: dict[str, Any]) -> str:
    files, totals = result["projections"]["changes"]["files"], result["projections"]["totals"]
    cost = ", ".join(f"{amount:.2f} {currency}" for currency, amount in totals["cost"].items())
    lines = [f"{result['outcome']}, cost {cost or 'unknown'}"]
    lines += [f"  {it['path']!r} +{it['added']} -{it['removed']}" for it in files]
    return "\n".join([*lines, f"  To take it: acp-adapter diff {result['sessionId']} | git apply"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("agents", nargs=2, metavar="agent", help="as `acp-adapter agents` lists")
    parser.add_argument("--timeout", type=float, default=900, metavar="SECONDS")
    arguments = parser.parse_args()

    root = Path(mkdtemp(prefix="two-agents-"))
    worktrees = root / "first", root / "second"
    for worktree in worktrees:
        subprocess.run(["git", "worktree", "add", "--quiet", "--detach", worktree], check=True)
    with ThreadPoolExecutor() as pool:
        each = partial(attempt, arguments.task, arguments.timeout)
        results = list(pool.map(each, arguments.agents, worktrees))
    for agent, worktree, result in zip(arguments.agents, worktrees, results, strict=True):
        print(f"{agent}: {summary(result) if result else 'it did not start'}")
        print(f"  Its work is in {worktree}, and its progress in {worktree}.log")
    return 0 if all(result and result["outcome"] == "completed" for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
