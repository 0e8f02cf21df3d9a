"""Which version a peer speaks, and its codec. That of version 2 is imported only when needed."""

import os
from collections.abc import Callable
from functools import cache

from acp_adapter.codec import v1
from acp_adapter.codec.v2.members import Reader
from acp_adapter.system import find_program
from acp_wire.codec import Json, as_object


def version_of(initialize: Json) -> int:
    """Of the params or the reply. Some peers of version 1 name a later one, but have no `info`."""
    version = initialize.get("protocolVersion")
    return 2 if type(version) is int and version >= 2 and as_object(initialize.get("info")) else 1


@cache
def own_info() -> Json:
    """For a peer of version 2, if the other peer has not named itself."""
    from importlib.metadata import version

    return {"name": "acp-adapter", "version": version("acp-adapter")}


def agent_codec(version: int, editor_version: int, initialize: Json) -> v1.AgentCodec:
    if version == 1:
        return v1.AgentCodec()
    from acp_adapter.codec.v2.agent import AgentCodec

    session = as_object(as_object(initialize.get("clientCapabilities")).get("session"))
    takes_booleans = as_object(session.get("configOptions")).get("boolean") is not None
    return AgentCodec(Reader(editor_version == 2, takes_booleans), own_info, _located)


def encoder(version: int, options: Callable[[], list[Json]]) -> v1.Encoder:
    if version == 1:
        return v1.Encoder()
    from acp_adapter.codec.v2.encoder import Encoder

    return Encoder(options)


def _located(command: str) -> str:
    found = None if os.path.dirname(command) else find_program(command)
    return os.path.abspath(found) if found else command
