"""What a session has spent, by session of the agent and by time.

A fork or an import never goes on in a session of the agent that it inherited. So an entry has the
same id in every copy of a log, which lets `stats` count it once.
"""

from typing import Any
from zlib import crc32

from typing_extensions import TypedDict

from acp_adapter.domains.totals import counters
from acp_adapter.domains.totals.counters import NO_TOKENS, Counter, Tokens
from acp_adapter.plugin import Json, as_object, as_text
from acp_projections import Event, changed

EVENTS = {
    *("turn/start", "turn/end", "user/message", "assistant/message"),
    *("agent/bind", "agent/claim", "agent/usage", "request/context", "usage/report"),
}
UNNAMED = "unknown"
_PERIOD_MS = 30 * 60 * 1000  # a day starts with one of these in nearly every time zone
_METERS_KEPT = 64


class Entry(TypedDict):
    source: str
    """A binding, or a turn that had none."""
    agent: str
    time: int
    """When its period began."""
    seqs: list[int]
    """The start of the turn of its last change, and that change."""
    turns: int
    counted: int
    """The turns whose tokens are all known."""
    tokens: Tokens
    cost: dict[str, float]


class Meter(TypedDict):
    """The last running totals of one binding."""

    agent: str
    tokens: Tokens
    cost: dict[str, Counter]


class Ledger(TypedDict):
    entries: dict[str, Entry]
    meters: dict[str, Meter]
    """The one in use comes last."""
    origin: int
    """A checksum of the first message, which tells unrelated logs apart."""
    turn: list[int]
    """The seq and time of the last `turn/start`."""
    counted: bool


def init() -> Ledger:
    return Ledger(entries={}, meters={}, origin=0, turn=[0, 0], counted=False)


def apply(ledger: Ledger, event: Event) -> Ledger:
    match event.type:
        case "turn/start":
            return changed(ledger, turn=[event.seq, event.time], counted=False)
        case "user/message" if not ledger["origin"]:
            return changed(ledger, origin=crc32(ascii(event.data).encode()))
        case "agent/bind" | "agent/claim":
            return _using(ledger, as_text(event.data.get("binding")), _label(event.data, "agent"))
        case "agent/usage":
            binding, agent = as_text(event.data.get("binding")), _label(event.data, "agent")
            return _count_cost(_count_tokens(_using(ledger, binding, agent), event), event)
        case "turn/end":
            binding = as_text(as_object(event.data.get("delivered")).get("binding"))
            if meter := ledger["meters"].get(binding):
                ledger = _using(ledger, binding, meter["agent"])
            return _enter(ledger, event, binding, turns=1, counted=int(ledger["counted"]))
        case "request/context":
            return _follow_agent(ledger, event.data)
        # Logs of the first release have only this. In others it repeats the `agent/usage`.
        case "usage/report":
            return _count_cost(ledger, event)
        # Harness counts by message. A message may be long, so it is parsed only if need be.
        case "assistant/message" if b'"usage":' in event.encoded:
            if tokens := counters.tokens_in(as_object(event.data.get("usage"))):
                return changed(_enter(ledger, event, "", tokens=tokens), counted=True)
    return ledger


def _label(data: Json, name: str) -> str:
    return as_text(data.get("entry")) or as_text(data.get(name)) or UNNAMED


def _in_use(ledger: Ledger) -> tuple[str, Meter]:
    none = "", Meter(agent=UNNAMED, tokens=NO_TOKENS, cost={})
    return next(reversed(ledger["meters"].items()), none)


def _using(ledger: Ledger, binding: str, agent: str, **fields: Any) -> Ledger:
    meters = ledger["meters"]
    before = meters.get(binding) or Meter(agent=agent, tokens=NO_TOKENS, cost={})
    meter = changed(before, agent=agent, **fields)
    if _in_use(ledger) == (binding, meter):
        return ledger
    others = [item for item in meters.items() if item[0] != binding]
    return {**ledger, "meters": dict([*others[1 - _METERS_KEPT :], (binding, meter)])}


def _follow_agent(ledger: Ledger, context: Json) -> Ledger:
    agent = _label(context, "provider")
    own = (id for id, meter in reversed(ledger["meters"].items()) if meter["agent"] == agent)
    return _using(ledger, next(own, ""), agent)


def _count_tokens(ledger: Ledger, event: Event) -> Ledger:
    if not (now := counters.tokens_in(as_object(event.data.get("usage")))):
        return ledger
    (binding, meter), span = _in_use(ledger), counters.span_of(as_text(event.data.get("agent")))
    tokens = counters.new_tokens(span, meter["tokens"], now, "first" in event.data)
    # A cancelled turn may report zeros, which say nothing of a running total.
    if now != NO_TOKENS or (span == "opening" and "first" in event.data):
        ledger = _using(ledger, binding, meter["agent"], tokens=now)
    return changed(_enter(ledger, event, binding, tokens=tokens), counted=span != "last request")


def _count_cost(ledger: Ledger, event: Event) -> Ledger:
    cost, (binding, meter) = as_object(event.data.get("cost")), _in_use(ledger)
    currency = as_text(cost.get("currency"))
    if not (currency and counters.is_amount(cost.get("amount"))):
        return ledger
    before = meter["cost"].get(currency)
    counter, amount = counters.new_cost(before, cost["amount"], "first" in event.data)
    ledger = _using(ledger, binding, meter["agent"], cost={**meter["cost"], currency: counter})
    return (
        _enter(ledger, event, binding, cost={currency: amount}) if amount or not before else ledger
    )


def _enter(
    ledger: Ledger,
    event: Event,
    binding: str,
    turns: int = 0,
    counted: int = 0,
    tokens: Tokens = NO_TOKENS,
    cost: dict[str, float] | None = None,
) -> Ledger:
    (start, started), agent = ledger["turn"], _in_use(ledger)[1]["agent"]
    source = binding or f"{ledger['origin']}:{start}:{started}"
    time = event.time - event.time % _PERIOD_MS
    id = f"{source} {time} {agent}"
    old = ledger["entries"].get(id)
    entry = Entry(
        source=source,
        agent=agent,
        time=time,
        seqs=[start, event.seq],
        turns=turns + (old["turns"] if old else 0),
        counted=counted + (old["counted"] if old else 0),
        tokens=counters.plus(tokens, old["tokens"] if old else NO_TOKENS),
        cost=counters.plus_cost(cost or {}, old["cost"] if old else {}),
    )
    return {**ledger, "entries": {**ledger["entries"], id: entry}}
