"""What a session offers to choose and to type, as ACP's replies and updates tell it. No I/O."""

from acp_wire.codec import Json, as_object, as_objects


class Controls:
    """They belong to this connection's agent and not to the log, so no projection has them."""

    def __init__(self) -> None:
        self.options: list[Json] = []
        self.modes: Json | None = None
        self.commands: list[Json] = []

    def add_reply(self, reply: Json) -> None:
        """Take the reply that opened the session."""
        self.options = as_objects(reply.get("configOptions"))
        self.modes = as_object(reply.get("modes")) or None

    def add_update(self, update: Json) -> None:
        match update.get("sessionUpdate"):
            case "config_option_update":
                self.options = as_objects(update.get("configOptions"))
            case "current_mode_update" if self.modes:
                self.modes = {**self.modes, "currentModeId": update.get("currentModeId")}
            case "available_commands_update":
                self.commands = as_objects(update.get("availableCommands"))
