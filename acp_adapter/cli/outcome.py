"""The ways in which `run` can end short of its aim."""

from typing import Literal

from acp_adapter.cli.plain import Failure
from acp_projections.transcript import error_text
from acp_wire.errors import AUTH_REQUIRED, RpcError

Outcome = Literal["completed", "refused", "timeout", "cancelled", "check-failed", "error"]

_STOPS: dict[str, tuple[Outcome, str]] = {
    "cancelled": ("cancelled", "The turn was cancelled."),
    "refusal": ("refused", "The agent refused to go on."),
    "max_tokens": ("error", "The agent ran into its limit of tokens."),
    "max_turn_requests": ("error", "The agent ran into its limit of requests."),
}
_LOG_IN = "The agent needs a login. Log in with its own command, or give it its key."
_TIMEOUT_STATUS = 124  # as of timeout(1)


class Unfinished(Failure):
    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome
        if outcome == "timeout":
            self.status = _TIMEOUT_STATUS


def outcome_of(failure: Failure) -> Outcome:
    return failure.outcome if isinstance(failure, Unfinished) else "error"


def stop_failure(stop_reason: str) -> Unfinished:
    return Unfinished(*_STOPS.get(stop_reason, ("error", f"The turn ended: {stop_reason}.")))


def failure_of(error: Failure | RpcError) -> Failure:
    if isinstance(error, Failure):
        return error
    if error.code == AUTH_REQUIRED:
        return Failure(f"{_LOG_IN} It says: {error.message}")
    return Failure(error_text(error.to_json()))
