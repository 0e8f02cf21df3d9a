"""What can happen to a session. No input says which version of ACP brought it.

An input with a `request` gets exactly one `Reply` effect with that number.
"""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from acp_projections.event_types import Decider, MessageSource
from acp_wire.codec import Json
from acp_wire.errors import RpcError

Chooser = Literal["editor", "plugin", "restore"]


# From the editor, or from a command on its behalf.


class Prompt(NamedTuple):
    request: int
    blocks: list[Json]
    source: MessageSource
    params: Json | None = None
    """Those of the `session/prompt`, if this window's editor sent it."""
    id: str = ""
    """Of its message, if the editor is to be told it."""


class NeedAgent(NamedTuple):
    """Replied to once a session of the agent is ready."""

    request: int
    is_load: bool = False


class Drain(NamedTuple):
    """Replied to once all that came before is committed."""

    request: int


class Cancel(NamedTuple):
    """Ends all prompts and loads. With `params` it is the editor's, which the agent gets too."""

    params: Json | None = None


class Withdraw(NamedTuple):
    """Ends one prompt, or one wait for the agent."""

    of: int


class StopTurn(NamedTuple):
    params: Json | None = None


class Outdated(NamedTuple):
    """The agent's session must be replaced, as soon as no turn uses it."""


class Shutdown(NamedTuple):
    """Ends all prompts, later ones too."""


class Close(NamedTuple):
    request: int


# From the agent.


class Updates(NamedTuple):
    """The updates of one read, each with its JSON as it came. A child's is wrapped."""

    updates: Sequence[Json]
    encoded: Sequence[bytes]
    params: Json | None = None
    """Further members of the notification, which then has one update."""


class Notified(NamedTuple):
    method: str
    params: Json


class PermissionRequested(NamedTuple):
    """The reply is all that is known of the tool call, or None if the question cannot be asked."""

    request: int
    question: str
    tool_call: Json
    options: list[Json]
    child: str | None = None


class PermissionDecided(NamedTuple):
    """The reply says whether the decision stands."""

    request: int
    question: str
    outcome: Json
    by: Decider
    rule: str = ""


class TerminalOutput(NamedTuple):
    terminal_id: str
    output: str
    child: str | None = None


class Steered(NamedTuple):
    """The agent has accepted further words of the user within a turn."""

    blocks: list[Json]
    source: MessageSource
    id: str = ""


class ChoiceSent(NamedTuple):
    by: Chooser


class ChoiceAnswered(NamedTuple):
    by: Chooser
    setting: str
    value: str | bool
    reply: Json | None
    """None if the agent refused, or did not answer."""


class ChoiceRestored(NamedTuple):
    setting: str
    previous: str | bool | None


class AgentReplied(NamedTuple):
    """The agent has ended the turn."""

    outcome: Json | RpcError


class AgentSessionLost(NamedTuple):
    error: RpcError


# The outcomes of the effects that take time.


class TurnBusy(NamedTuple):
    """Another window is running a turn."""


class TurnOpened(NamedTuple):
    turn: int
    start: int


class Prepared(NamedTuple):
    ahead: list[Json]
    """The blocks that go to the agent ahead of the user's."""


class TurnFailed(NamedTuple):
    error: RpcError


class TurnFinished(NamedTuple):
    """The hooks at the turn's end have run, or failed."""


class Reopening(NamedTuple):
    binding: str
    agent: str
    entry: str = ""


class AgentSessionOpened(NamedTuple):
    binding: str
    agent: str
    reply: Json
    was_loaded: bool = False
    entry: str = ""
    was_parked: bool = False
    """The agent has had it open all along, so its running totals go on."""


class Restored(NamedTuple):
    pass


class OpenFailed(NamedTuple):
    error: RpcError


class Committed(NamedTuple):
    settled_seq: int


class CommitFailed(NamedTuple):
    error: RpcError


class LogChanged(NamedTuple):
    """Someone else has appended, in this process or another."""

    asides: Collection[str]


class QuietTimeout(NamedTuple):
    pass


class CancelTimeout(NamedTuple):
    pass


# The machine gives these to itself.


class NextPrompt(NamedTuple):
    pass


class AgentWanted(NamedTuple):
    pass


class AgentUnwanted(NamedTuple):
    pass


class AgentReady(NamedTuple):
    pass


class ReplayBegan(NamedTuple):
    pass


class TurnClosed(NamedTuple):
    """Its `turn/end` is committed."""


Input = (
    (Prompt | NeedAgent | Drain | Cancel | Withdraw | StopTurn | Outdated | Shutdown | Close)
    | (Updates | Notified | PermissionRequested | PermissionDecided | TerminalOutput | Steered)
    | (ChoiceSent | ChoiceAnswered | ChoiceRestored | AgentReplied | AgentSessionLost)
    | (TurnBusy | TurnOpened | Prepared | TurnFailed | TurnFinished)
    | (Reopening | AgentSessionOpened | Restored | OpenFailed)
    | (Committed | CommitFailed | LogChanged | QuietTimeout | CancelTimeout)
    | (NextPrompt | AgentWanted | AgentUnwanted | AgentReady | ReplayBegan | TurnClosed)
)
