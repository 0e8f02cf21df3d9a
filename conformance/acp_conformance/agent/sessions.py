"""What the scripted agent knows of a session: its settings and its client."""

from dataclasses import dataclass, field
from typing import NamedTuple

from acp_conformance.agent.channel import INVALID_PARAMS, Json, RpcError
from acp_conformance.agent.transcripts import Entry, Transcripts

MODES = ("default", "plan", "edit")
PLAN_OPTION = "collaboration_mode"
CHOICES = {"model": ("small", "large"), PLAN_OPTION: ("default", "plan")}


class Settings:
    def __init__(self, plan: str) -> None:
        self.mode = "default" if plan == "mode" else None
        self.options = {"model": "small"}
        if plan == "option":
            self.options[PLAN_OPTION] = "default"

    def set_mode(self, mode: str) -> None:
        if self.mode is None or mode not in MODES:
            raise RpcError(INVALID_PARAMS, f"No such mode: {mode}")
        self.mode = mode

    def set_option(self, option: str, value: str) -> None:
        if option not in self.options or value not in CHOICES[option]:
            raise RpcError(INVALID_PARAMS, f"No option {option} with the value {value}")
        self.options[option] = value

    def config_options(self) -> Json:
        return {"configOptions": [select(*item) for item in self.options.items()]}

    def describe(self) -> Json:
        if self.mode is None:
            return self.config_options()
        available = [{"id": mode, "name": mode.title()} for mode in MODES]
        modes = {"currentModeId": self.mode, "availableModes": available}
        return {"modes": modes, **self.config_options()}


def select(option: str, current: str) -> Json:
    return {
        "id": option,
        "name": option.replace("_", " ").capitalize(),
        "type": "select",
        "currentValue": current,
        "options": [{"value": value, "name": value.title()} for value in CHOICES[option]],
        **({"category": "model"} if option == "model" else {}),
    }


class Client(NamedTuple):
    """What the client has offered to take."""

    subagents: bool = False
    plan: bool = False
    cursors: bool = False


def client_of(initialize: object) -> Client:
    def offers(*path: str) -> bool:
        value = initialize
        for name in ("clientCapabilities", *path):
            value = value.get(name) if isinstance(value, dict) else None
        return isinstance(value, dict)

    return Client(offers("subagents"), offers("plan"), offers("session", "cursors"))


@dataclass
class Session:
    id: str
    cwd: str
    settings: Settings
    client: Client
    transcripts: Transcripts
    keeps_updates: bool
    open_calls: list[str] = field(default_factory=list)
    item_plans: set[str] = field(default_factory=set)
    failure: RpcError | None = None
    """The answer to every prompt, once the session is broken."""

    def remember(self, kind: str, value: object) -> None:
        self.transcripts.add(self.id, kind, value)

    def transcript(self) -> list[Entry]:
        return self.transcripts.read(self.id)
