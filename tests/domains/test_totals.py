"""The fold, on events as the adapter logs them. tests/cli/test_stats.py has real processes."""

import pytest

from acp_adapter.domains.totals import TOTALS, describe
from acp_projections import Event, Fold

VIBE = "@mistralai/mistral-vibe"


def totals(*events):
    fold = Fold([TOTALS])
    for seq, (type, data) in enumerate(events):
        fold.apply(Event.from_json({"seq": seq, "time": seq, "type": type, "data": data}))
    return fold.value("totals")


def usd(amount):
    return {"amount": amount, "currency": "USD"}


def bind(binding="b", agent="A"):
    return "agent/bind", {"binding": binding, "agent": agent}


def ended(binding="b"):
    return "turn/end", {"delivered": {"binding": binding}}


def turn(binding="b", agent="A", tokens=None, cost=None, **marks):
    named = {"binding": binding, "agent": agent, **marks}
    yield "turn/start", {}
    if cost is not None:
        yield "agent/usage", {**named, "cost": usd(cost)}
        yield "usage/report", {"cost": usd(cost)}
    if tokens is not None:
        yield "agent/usage", {**named, "usage": {"inputTokens": tokens, "outputTokens": 0}}
    yield ended(binding)


def test_an_empty_log_has_zeros():
    tokens = {"input": 0, "output": 0, "cached": 0}
    assert totals() == {"turns": 0, "tokens": tokens, "cost": {}, "byAgent": {}}


@pytest.mark.parametrize(
    ("agent", "openings", "expected"),
    [
        ("A", [[100, 100, 300], [100]], 600),
        ("Copilot", [[100, 200], [500, 600]], 800),
        ("Copilot", [[100, 0, 200]], 200),
        (VIBE, [[100, 200], [500, 600]], 600),
        (VIBE, [[100, 200], [0, 300]], 300),
        (VIBE, [[100, 200, 50]], 250),
    ],
)
def test_tokens_count_as_each_agent_means_them(agent, openings, expected):
    turns = [
        turn(agent=agent, tokens=count, **({} if at else {"first": True}))
        for opening in openings
        for at, count in enumerate(opening)
    ]
    assert totals(*(event for each in turns for event in each))["tokens"]["input"] == expected


@pytest.mark.parametrize(
    ("openings", "expected"),
    [
        ([[0.1, 0.1, 0.3], [0.4]], 0.4),
        ([[0.1, 0.3], [0.2, 0.5]], 0.8),
        ([[1, 2], [3, 9], [4]], 11),
        ([[1], [2, 0.5]], 2.5),
    ],
    ids=["goes on", "starts again", "goes on from what it saved", "falls"],
)
def test_cost_is_a_running_total(openings, expected):
    turns = [
        turn(cost=amount, **({} if at else {"first": True}))
        for opening in openings
        for at, amount in enumerate(opening)
    ]
    assert totals(*(event for each in turns for event in each))["cost"] == {"USD": expected}


def test_each_session_of_an_agent_has_its_own_running_total():
    value = totals(
        *turn("one", cost=1, entry="work"),
        *turn("two", cost=5, entry="home"),
        *turn("three", cost=7, entry="work"),
        *turn("one", cost=2, entry="work"),
    )
    by_agent = {name: (spent["turns"], spent["cost"]) for name, spent in value["byAgent"].items()}
    assert by_agent == {"work": (3, {"USD": 9}), "home": (1, {"USD": 5})}


def test_a_log_of_the_first_release_counts_and_goes_on():
    def old_turn(binding, agent, amount, *bound):
        context = "request/context", {"provider": agent}
        report = "usage/report", {"cost": usd(amount)}
        return ("turn/start", {}), context, *bound, report, ended(binding)

    value = totals(
        *old_turn("a", "A", 1, bind("a", "A")),
        *old_turn("b", "B", 5, bind("b", "B")),
        *old_turn("a", "A", 3),
        ("agent/claim", {"binding": "a", "entry": "work"}),
        *turn("a", cost=4, first=True, entry="work"),
    )
    costs = {name: spent["cost"]["USD"] for name, spent in value["byAgent"].items()}
    assert costs == {"A": 3, "B": 5, "work": 1}


def test_harness_counts_by_message():
    usage = {"inputTokens": 3, "outputTokens": 2, "cacheReadTokens": 1}
    said = "assistant/message", {"usage": usage}
    value = totals(("turn/start", {}), said, said, ("turn/end", {}))
    assert describe(value) == "unknown: 1 turn. Tokens: 6 in, 4 out, 2 cached. Cost: unknown."


def test_what_is_not_reported_is_unknown():
    value = totals(
        *turn("a", "A", tokens=1200, cost=0.25),
        bind("b", "B"),
        *turn("b", "B"),
        *turn("c", "OpenCode", tokens=5, cost=0),
    )
    assert value["unknown"] == {"tokens": 2, "cost": 1}
    assert describe(value).splitlines() == [
        "In all: 3 turns. Tokens: at least 1,205 in, 0 out. Cost: at least 0.2500 USD.",
        "",
        "- A: 1 turn. Tokens: 1,200 in, 0 out. Cost: 0.2500 USD.",
        "- B: 1 turn. Tokens: unknown. Cost: unknown.",
        "- OpenCode: 1 turn. Tokens: at least 5 in, 0 out. Cost: 0.00 USD.",
    ]


@pytest.mark.parametrize("amount", [-1, "1", True, [], 1e308, 10**30])
def test_a_malformed_report_is_no_report(amount):
    value = totals(*turn(tokens=amount, cost=amount))
    assert describe(value) == "A: 1 turn. Tokens: unknown. Cost: unknown."
