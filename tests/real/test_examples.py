"""The scripts of `examples/` that are built on `run`, with Claude and Codex."""

import os
import re
import sys

import pytest

from tests.real.agents import CLAUDE, CODEX
from tests.real.mock_model import CONTENT
from tests.support.editor import ADAPTER
from tests.support.shared import ROOT


@pytest.mark.needs(agents=[CLAUDE, CODEX])
def test_two_agents_are_compared_and_the_ci_job_prints_its_patch(rig):
    def example(*words):
        path = f"PATH={os.path.dirname(ADAPTER)}{os.pathsep}{os.defpath}"
        return rig.run(CLAUDE, "env", path, f"ACP_ADAPTER_CONFIG={config}", *words)

    (config := rig.home / "config.toml").write_text(rig.config_of(CLAUDE, CODEX))
    author = "-c", "user.name=test", "-c", "user.email=test@example.com"
    example("git", "init")
    example("git", *author, "commit", "--allow-empty", "-m", "Start")

    script = ROOT / "examples/two_agents.py"
    shown = example(sys.executable, script, "WRITE out.txt", "claude", "codex")

    assert re.search(r"claude: completed, cost [\d.]+ USD\n  'out.txt' \+1 -0", shown), shown
    assert "codex: completed, cost unknown\n  'out.txt' +1 -0" in shown

    script = ROOT / "examples/fix_failing_test.sh"
    assert f"+{CONTENT}" in example(
        "HINT=WRITE out.txt", script, "test -s out.txt", "--agent=codex"
    )
