"""Requests to an agent of version 2, and its results."""

from collections.abc import Callable
from typing import Any

from acp_adapter.codec import v1
from acp_adapter.codec.v2 import members
from acp_adapter.codec.v2.decoder import Decoder
from acp_adapter.session import inputs as on
from acp_wire.codec import Json


class AgentCodec(v1.AgentCodec):
    takes_prompts_in_turn = True

    def __init__(
        self, reader: members.Reader, own_info: Callable[[], Json], locate: Callable[[str], str]
    ) -> None:
        self._reader = reader
        self._own_info = own_info
        self._locate = locate

    def request(self, method: str, params: Any) -> tuple[str, Any]:
        if not isinstance(params, dict):
            return members.METHODS.get(method, method), params
        if method == "initialize":
            params = members.encode_initialize(params, self._own_info)
        elif method == "session/set_config_option":
            params = members.encode_choice(params)
        elif method in members.OPENING:
            params = members.encode_opening(params, self._locate)
        if method == "session/load":
            return "session/resume", {**params, "replayFrom": {"type": "start"}}
        return members.METHODS.get(method, method), params

    def result(self, method: str, result: Any) -> tuple[Any, list[Json]]:
        if not isinstance(result, dict):
            return result, []
        if method == "initialize":
            return members.decode_initialized(result, self._reader), []
        if method not in (*members.OPENING, "session/set_config_option"):
            return result, []
        commands = result.get("availableCommands")
        if commands is None or method == "session/options":
            return members.decode_lists(result, self._reader), []
        update = {"sessionUpdate": "available_commands_update", "availableCommands": commands}
        rest = members.without(result, "availableCommands")
        return members.decode_lists(rest, self._reader), [update]

    def decoder(self, deliver: Callable[[on.Input], None]) -> Decoder:
        return Decoder(deliver, self._reader)
