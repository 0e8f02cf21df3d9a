"""Sessions that are open and idle cost little."""

import sys

import pytest

from tests.support.editor import adapter_command
from tests.torture import costs

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the costs are read from /proc"),
    pytest.mark.cold,
]


def test_idle_sessions_do_not_keep_their_edits_in_memory(tmp_path):
    with costs.staged(tmp_path / "store", tmp_path) as (editor, stage):
        before, after = costs.memory_around_edits(editor, stage)
    assert after < 1.5 * before


def test_another_windows_stream_costs_little_more_with_many_idle_sessions(start, tmp_path):
    busy, watching = (start(adapter_command(tmp_path / "store")) for _ in range(2))
    one, many = costs.cpu_by_idle_sessions(busy, watching, "stream 2000 2")
    assert many < 3 * one
