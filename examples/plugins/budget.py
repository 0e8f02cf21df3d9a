"""Stop a session at a cost. `/budget 5` allows it 5 USD in all, and `/budget off` lifts that."""

import math

from acp_adapter.plugin import Host, Invocation, Json, Log, SessionView, last_value
from acp_projections import Event


def overspent(session: SessionView) -> str | None:
    budget, spent = session.value("budget"), session.value("totals")["cost"].get("USD", 0)
    if budget is None or spent < budget:
        return None
    return f"This session has cost {spent:g} USD of its {budget:g}. Raise that with /budget."


def refuse_prompt(log: Log, blocks: list[Json]) -> str | None:
    return overspent(log)


def stop_turn(log: Log, report: Event) -> None:
    if (reason := overspent(log)) and log.cancel_turn():
        log.notice(reason)


async def set_budget(call: Invocation) -> str:
    if call.args == "off":
        await call.append("budget/set", {"usd": None})
    elif call.args:
        if not (call.args.replace(".", "", 1).isdecimal() and math.isfinite(float(call.args))):
            raise ValueError("Give an amount of USD, such as /budget 2.50, or off.")
        await call.append("budget/set", {"usd": float(call.args)})
    budget = call.value("budget")
    return "There is no budget." if budget is None else f"The budget is {budget:g} USD."


def setup(host: Host) -> None:
    host.projections.register(last_value("budget", float | None, "budget/set", lambda d: d["usd"]))
    host.commands.register("budget", "Stop at a cost", set_budget, hint="USD, or off")
    host.hooks.on_prompt(refuse_prompt)
    host.hooks.on_event("usage/report", stop_turn)
