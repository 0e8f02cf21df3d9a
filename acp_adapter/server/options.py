"""How the server was asked to run."""

from collections.abc import Sequence
from typing import NamedTuple

from acp_adapter.session.throttle import Throttle


class Options(NamedTuple):
    agent: Sequence[str] = ()
    store: str | None = None
    plugins: Sequence[str] = ()
    projections: bool = True
    checkpoint_events: int = Throttle().events
    checkpoint_seconds: float = Throttle().seconds
    hand_over_chars: int | None = None
    """None to follow the context window of the agent that reads it."""
