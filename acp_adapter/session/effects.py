"""What the state machine has its session do. `OpenSession` carries each of them out."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from acp_adapter.plugin import AgentView, Outcome
from acp_adapter.session.inputs import Notified, Prompt
from acp_projections.event_types import Draft, TurnEndReason
from acp_projections.tool_call import ToolCall
from acp_wire.codec import Json

# A commit is a list of entries. All but drafts and chunks depend on what the log then holds.


class Chunks(NamedTuple):
    encoded: Sequence[bytes]


class Amend(NamedTuple):
    """Merge late updates into a call that the log has closed."""

    patch: ToolCall
    between_turns: str | None
    child: str | None = None


class RunUpdateHooks(NamedTuple):
    kind: str
    update: Json


class SettingsChange(NamedTuple):
    before: AgentView
    after: AgentView
    chosen: str | None


class RepairTurn(NamedTuple):
    """Close the turn from what the log holds of it, since the recorder knows more than that."""

    reason: TurnEndReason


class CloseContinuing(NamedTuple):
    """The agent's session has ended, and with it the calls that outlived their turns."""


class ClearSurface(NamedTuple):
    pass


Entry = (Draft | Chunks | Amend | RunUpdateHooks | SettingsChange) | (
    RepairTurn | CloseContinuing | ClearSurface
)


class Commit(NamedTuple):
    """Outcome: `Committed` or `CommitFailed`. Only one is under way at a time."""

    entries: list[Entry]
    binding: str
    in_turn: bool
    asides: Collection[str]
    """Those of the binding that should be open in the log before these entries."""
    ends_turn: bool = False


class OpenTurn(NamedTuple):
    """Take the turn's lease and log the prompt. Outcome: `TurnOpened` or `TurnFailed`."""

    prompt: Prompt


class PrepareTurn(NamedTuple):
    """Restore settings, run hooks, log the hand-over. Outcome: `Prepared` or `TurnFailed`."""

    is_command: bool


class FinishTurn(NamedTuple):
    """Run the hooks at a turn's end. Outcome: `TurnFinished`."""

    outcome: Outcome


class StopTurnJob(NamedTuple):
    """`OpenTurn` still gives its outcome, and `PrepareTurn` does not."""


class ReleaseTurn(NamedTuple):
    pass


class OpenAgentSession(NamedTuple):
    """Resume, load or create one. Outcome: `Restored` or `OpenFailed`."""

    avoid: str | None


class CloseAgentSession(NamedTuple):
    """Nothing more comes from it, nor from the job that was opening it."""


class AbandonAgentSession(NamedTuple):
    """It has ignored a cancel. Outcome: `AgentSessionLost`."""


class SendPrompt(NamedTuple):
    """Outcome: `AgentReplied` or `AgentSessionLost`."""

    params: Json
    message_id: str


class SendCancel(NamedTuple):
    params: Json
    timed: bool
    """Whether `CancelTimeout` follows if the turn is not released in time."""


class StartQuietTimer(NamedTuple):
    pass


class WithdrawQuestions(NamedTuple):
    questions: list[str]
    after_seconds: float = 0


class ShowUnlogged(NamedTuple):
    update: Json
    params: Json | None


class OfferCommands(NamedTuple):
    update: Json


class ShowSettings(NamedTuple):
    told: bool
    """Whether the agent's own update or reply tells the editor."""


class Ending(NamedTuple):
    """The reply to a prompt: the agent's result, its last message, and the seq of `turn/end`."""

    result: Json
    text: str = ""
    seq: int = -1


class Reply(NamedTuple):
    request: int
    outcome: object
    """An `RpcError` is raised."""


Effect = (
    (Commit | OpenTurn | PrepareTurn | FinishTurn | StopTurnJob | ReleaseTurn)
    | (OpenAgentSession | CloseAgentSession | AbandonAgentSession | SendPrompt | SendCancel)
    | (StartQuietTimer | WithdrawQuestions)
    | (ShowUnlogged | OfferCommands | ShowSettings | Notified | Reply)
)
