"""The requests that the adapter answers itself. The relay bypasses all of this."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple, cast

from acp_adapter.rpc.peer import Call
from acp_adapter.server import extension, listing, opening, passing, prompting
from acp_adapter.server.window import Window
from acp_wire import acp, models
from acp_wire.codec import repair_surrogates
from acp_wire.errors import RpcError
from acp_wire.models import SessionRef
from acp_wire.validation import check_params


class Route(NamedTuple):
    params: Any
    handler: Callable[[Window, Call, Any], Awaitable[Any]]


_STANDARD = {
    "session/new": Route(acp.NewSessionParams, opening.new),
    "session/load": Route(acp.OpenSessionParams, opening.load),
    "session/resume": Route(acp.OpenSessionParams, opening.resume),
    "session/fork": Route(acp.OpenSessionParams, opening.fork),
    "session/list": Route(acp.ListParams, listing.list_sessions),
    "session/prompt": Route(acp.PromptParams, prompting.prompt),
    "session/cancel": Route(SessionRef, prompting.cancel),
    "session/close": Route(SessionRef, prompting.close),
    "session/delete": Route(SessionRef, prompting.delete),
    "session/set_mode": Route(acp.SetModeParams, passing.set_mode),
    "session/set_model": Route(acp.SetModelParams, passing.set_model),
    "session/set_config_option": Route(acp.SetOptionParams, passing.set_option),
}


def route_for(window: Window, method: str) -> Route | None:
    name = method.removeprefix("_")
    if handler := extension.HANDLERS.get(name):
        return Route(models.METHODS[name][0], handler)
    if registered := window.sessions.plugins.methods.get(name):
        return Route(registered.params, partial(extension.call_plugin, registered))
    return _STANDARD.get(method)


def admit(window: Window, call: Call, route: Route) -> Awaitable[Any]:
    """Check the params and give the handler's work. Nothing waits here, so order is kept."""
    from jsonrpcserver import Error, Result, Success, dispatch_to_serializable

    def start(params: Any) -> Result:
        try:
            checked = check_params(
                route.params, repair_surrogates({} if params is None else params)
            )
        except RpcError as error:
            return Error(error.code, error.message)
        return Success(route.handler(window, call, checked))

    request = {"jsonrpc": "2.0", "id": 0, "method": call.method, "params": [call.params]}
    response = dispatch_to_serializable(
        "", {call.method: start}, deserializer=lambda _: request, validator=lambda valid: valid
    )
    outcome = cast(dict[str, Any], response)
    if error := outcome.get("error"):
        raise RpcError(error["code"], error["message"])
    return cast(Awaitable[Any], outcome["result"])
