import os
import subprocess
import sys

from tests.support.shared import ROOT


def steps(**env):
    command = [sys.executable, ROOT / "examples/demo.py"]
    return subprocess.check_output(command, text=True, env=os.environ | env).split("\n\n")


def test_the_demo_changes_agents_rewinds_and_restarts():
    _, change, rewind, restart, values = steps()
    assert "second takes over" in change
    assert change.endswith("job = None")
    assert rewind.endswith("with lock: job = queue.pop()")
    assert "A lock will fix it" in restart
    assert "Make it faster" not in restart
    assert '"path": "jobs.py"' in values


def test_without_git_the_demo_rewinds_only_the_conversation(tmp_path):
    _, _, rewind, restart, _ = steps(PATH=str(tmp_path))
    assert "git" in rewind
    assert rewind.endswith("job = None")
    assert "Make it faster" not in restart
