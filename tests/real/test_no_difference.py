"""One script drives each agent twice: alone, and behind the adapter."""

import re
from copy import deepcopy
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from tests.real.agents import AGENTS, CLAUDE, CODEX
from tests.real.comparison import compare
from tests.real.differences import ALLOWED
from tests.real.mock_model import messages
from tests.real.recording import record
from tests.real.rig import rig_in
from tests.real.variation import is_side_request

PROTOCOL = Path(__file__).parents[2] / "docs" / "protocol.md"
SHOW_ALL = (CLAUDE, CODEX)
"""Between them, these show every allowed difference."""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Gives an agent's two recordings, which are made once."""

    @cache
    def by_name(name):
        [agent] = [agent for agent in AGENTS if agent.name == name]
        with rig_in(tmp_path_factory.mktemp(name)) as rig:
            return record(rig, agent, alone=True), record(rig, agent, alone=False)

    return lambda agent: by_name(agent.name)


def test_editor_and_model_see_no_difference_but_the_named_ones(runs, agent):
    if diff := compare(*runs(agent)):
        pytest.fail(diff, pytrace=False)


def test_each_allowed_difference_is_named_in_the_protocol():
    section = PROTOCOL.read_text().partition("## Differences behind the adapter")[2]
    named = re.findall(r"^\| `([\w-]+)` \|", section.partition("\n## ")[0], re.MULTILINE)

    assert set(ALLOWED) <= set(named)


# Ids are left out: the comparison numbers them as it meets them, whoever made them.
@pytest.mark.parametrize("name", [name for name in ALLOWED if name != "ids"])
@pytest.mark.needs(agents=SHOW_ALL)
def test_each_allowed_difference_is_needed(runs, name):
    others = {other: make for other, make in ALLOWED.items() if other != name}

    assert any(compare(*runs(agent), others) for agent in SHOW_ALL)


def lose(run, item):
    run.drop(item)


def double(run, item):
    run.received.insert(run.received.index(item), deepcopy(item))


def add_a_field(run, item):
    (item.update or item.payload)["stray"] = True


def misaddress(run, item):
    item.payload["sessionId"] = "another"


@pytest.mark.parametrize("fault", [lose, double, add_a_field, misaddress])
def test_a_fault_in_any_kind_of_message_is_found(runs, agent, fault):
    alone, behind = (replace(run, asked=[]) for run in runs(agent))
    assert not compare(alone, behind)
    last_of_each_kind = {item.kind: at for at, item in enumerate(behind.received)}
    for kind, at in last_of_each_kind.items():
        faulty = deepcopy(behind)
        fault(faulty, faulty.received[at])

        assert compare(alone, faulty), kind


def test_a_change_of_order_or_a_word_slipped_to_the_model_is_found(runs, agent):
    alone, behind = runs(agent)
    assert not compare(alone, behind)
    swapped, prompted = deepcopy(behind), deepcopy(behind)
    at = swapped.received.index(swapped.of_kind("session/prompt")[0])
    chunk = swapped.of_kind("agent_message_chunk")[0]
    swapped.drop(chunk)
    swapped.received.insert(at, chunk)
    body = [body for body in prompted.asked if not is_side_request(body)][-1]
    messages(body).insert(1, {"role": "user", "content": "psst"})

    assert "turns[" in compare(alone, swapped)
    assert "psst" in compare(alone, prompted)
