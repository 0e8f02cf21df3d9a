"""A real agent for a test in another language: `python -m tests.real.serve NAME`.

It prints the agent's command line as JSON, and serves the mock model until its input ends.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.real.agents import AGENTS
from tests.real.rig import rig_in


def main() -> None:
    [agent] = [agent for agent in AGENTS if agent.name == sys.argv[1]]
    with TemporaryDirectory(ignore_cleanup_errors=True) as root, rig_in(Path(root)) as rig:
        print(json.dumps(rig.prepared(agent, agent.command)), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
