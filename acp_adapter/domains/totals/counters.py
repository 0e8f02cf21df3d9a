"""How much is new in an agent's report, since many of them are running totals."""

from typing import Literal

from typing_extensions import TypedDict

from acp_adapter.plugin import Json

Span = Literal["turn", "last request", "opening", "session"]

# What a reply's tokens cover, by `agentInfo.name`. An opening lasts until a load or a resume.
# tests/real/test_totals.py holds each agent to this.
_SPANS: dict[str, Span] = {
    "OpenCode": "last request",
    "Copilot": "opening",
    "@mistralai/mistral-vibe": "session",
}
_MOST = 2**53
_DIGITS = 10


class Tokens(TypedDict):
    input: int
    output: int
    cached: int


class Counter(TypedDict):
    """A running total of cost."""

    last: float
    resumed: float
    """What it went on from when the agent's session was last opened."""


NO_TOKENS = Tokens(input=0, output=0, cached=0)


def span_of(agent: str) -> Span:
    return _SPANS.get(agent, "turn")


def is_amount(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < _MOST


def tokens_in(usage: Json) -> Tokens | None:
    """Harness spells the cache's members without the `d`."""

    def count(*names: str) -> int:
        return sum(int(usage[name]) for name in names if is_amount(usage.get(name)))

    if not (is_amount(usage.get("inputTokens")) and is_amount(usage.get("outputTokens"))):
        return None
    cached = count("cachedReadTokens", "cachedWriteTokens", "cacheReadTokens", "cacheWriteTokens")
    return Tokens(input=count("inputTokens"), output=count("outputTokens"), cached=cached)


def plus(left: Tokens, right: Tokens, sign: int = 1) -> Tokens:
    return Tokens(
        input=left["input"] + sign * right["input"],
        output=left["output"] + sign * right["output"],
        cached=left["cached"] + sign * right["cached"],
    )


def plus_cost(left: dict[str, float], right: dict[str, float]) -> dict[str, float]:
    return {c: round(left.get(c, 0) + right.get(c, 0), _DIGITS) for c in sorted({*left, *right})}


def new_tokens(span: Span, last: Tokens, now: Tokens, is_first: bool) -> Tokens:
    """A total that has fallen has started again."""
    risen = plus(now, last, -1)
    has_fallen = min(risen["input"], risen["output"], risen["cached"]) < 0
    goes_on = span == "session" or (span == "opening" and not is_first)
    return risen if goes_on and not has_fallen else now


def new_cost(counter: Counter | None, now: float, is_first: bool) -> tuple[Counter, float]:
    """An agent that was killed goes on from what it had saved, and others start again from 0."""
    last, resumed = (counter["last"], counter["resumed"]) if counter else (0, 0)
    base = last if now >= last else resumed if is_first and now >= resumed else 0
    counted = Counter(last=now, resumed=base if is_first else min(base, resumed))
    return counted, round(now - base, _DIGITS)
