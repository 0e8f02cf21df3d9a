"""The examples in the docs run, and print what their comments say."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from acp_adapter import client

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("heading", ["## Python", "### Scripts and notebooks"])
def test_example_prints_what_it_promises(heading, store, tmp_path):
    section = (ROOT / "docs" / "clients.md").read_text().partition(f"\n{heading}\n")[2]
    code = re.search(r"^```python\n(.*?)^```", section, re.M | re.S)[1]
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "ACP_ADAPTER_STORE": str(store)}

    ran = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True
    )

    assert (ran.returncode, ran.stderr) == (0, "")
    assert ran.stdout.splitlines() == re.findall(r"print\(.*  # (.*)", code) != []


def test_manual_names_the_whole_public_api():
    manual = (ROOT / "docs" / "clients.md").read_text()
    members = [name for cls in (client.Adapter, client.Session) for name in vars(cls)]
    public = [name for name in (*client.__all__, *members) if not name.startswith("_")]
    assert [name for name in public if not re.search(rf"`(\w+[ .])*{name}\b", manual)] == []
