import os
import sys
from functools import partial
from pathlib import Path

import pytest

from acp_adapter.client import spawn

EXAMPLE = Path(__file__).parents[2] / "protocol" / "typescript" / "example"


@pytest.fixture
def start_adapter(store, tmp_path, monkeypatch):
    """Spawns an adapter on the test's store, in front of the scripted agent."""
    monkeypatch.chdir(tmp_path)  # in the checkout, each turn would take a snapshot of it
    agent = [sys.executable, "-m", "acp_conformance.agent"]
    return partial(spawn, agent=agent, store=store, env=os.environ | {"PYTHONPATH": str(EXAMPLE)})
