"""How full the model's context is, and the cost so far, as the agent last reported them."""

from typing import NotRequired, cast

from typing_extensions import TypedDict

from acp_adapter.plugin import Host, Json, Log, last_value
from acp_projections import EventType


class Cost(TypedDict):
    amount: float
    currency: str


class Usage(TypedDict):
    used: int
    size: int
    cost: NotRequired[Cost]


REPORT = EventType("usage/report", Usage)
USAGE = last_value("usage", Usage, REPORT.name, lambda data: data)


def report(log: Log, update: Json) -> None:
    given = {key: update[key] for key in Usage.__annotations__ if update.get(key) is not None}
    log.append(REPORT.name, cast(Usage, given))


def setup(host: Host) -> None:
    host.projections.register(USAGE)
    host.hooks.on_update("usage_update", report)
