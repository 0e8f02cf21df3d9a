"""`--mcp-config`: the usual `mcpServers` JSON, as ACP has it. Errors repeat none of its values."""

import json
from collections.abc import Iterator
from typing import Literal

from typing_extensions import TypedDict

from acp_adapter.cli.plain import WrongCall, one_line
from acp_wire.codec import Json
from acp_wire.errors import InvalidParams
from acp_wire.limits import MIB
from acp_wire.validation import check_params


class _Server(TypedDict, total=False):
    type: Literal["stdio", "http", "streamable-http", "sse"]
    command: str
    args: list[str]
    env: dict[str, str]
    url: str
    headers: dict[str, str]
    disabled: bool


class _File(TypedDict):
    mcpServers: dict[str, _Server]


def read_mcp_servers(path: str) -> list[Json]:
    try:
        with open(path, "rb") as file:
            if len(content := file.read(MIB + 1)) > MIB:
                raise ValueError("it is larger than 1 MiB")
        return list(_servers(check_params(_File, json.loads(content))))
    except OSError as error:
        problem = str(error.strerror)
    except InvalidParams as error:
        problem = error.message.removeprefix("Invalid params: ").removeprefix("params: ")
    except json.JSONDecodeError as error:
        problem = f"it is not plain JSON. {error}"
    except (ValueError, RecursionError) as error:
        problem = str(error)
    raise WrongCall(f"--mcp-config: {one_line(path)}: {problem.removesuffix('.')}.")


def check_transports(servers: list[Json], mcp_capabilities: Json) -> None:
    for server in servers:
        if "type" in server and not mcp_capabilities.get(server["type"]):
            problem = f"the agent takes no {server['type']} servers"
            raise WrongCall(f"--mcp-config: {problem}, and {one_line(server['name'])} is one.")


def _servers(file: _File) -> Iterator[Json]:
    for name, server in file["mcpServers"].items():
        if server.get("disabled"):
            continue
        transport = server.get("type", "stdio" if "command" in server else "http")
        if transport == "stdio" and server.get("command"):
            started = {"command": server["command"], "args": server.get("args", [])}
            yield {"name": name, **started, "env": _pairs(server.get("env", {}))}
        elif transport != "stdio" and server.get("url"):
            reached = {"type": transport.removeprefix("streamable-"), "url": server["url"]}
            yield {"name": name, **reached, "headers": _pairs(server.get("headers", {}))}
        else:
            raise ValueError(f"mcpServers.{name} needs a command for stdio, or else a url")


def _pairs(values: dict[str, str]) -> list[Json]:
    return [{"name": name, "value": value} for name, value in values.items()]
