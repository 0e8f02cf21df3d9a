"""The extension methods: the adapter's own, and those that plugins register."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson

from acp_adapter.plugin.registrations import Method
from acp_adapter.rpc.peer import Call
from acp_adapter.server.commands import CommandRun
from acp_adapter.server.invocation import Invocation
from acp_adapter.server.window import Window
from acp_adapter.session import history as pages
from acp_adapter.session.session import Session
from acp_adapter.store import search as searching
from acp_wire import models
from acp_wire.acp import text_block
from acp_wire.codec import Json
from acp_wire.errors import INTERNAL_ERROR, Conflict, InvalidParams, RpcError
from acp_wire.models import SessionRef
from acp_wire.validation import check_params, check_value

_FREE_TYPES = "x/"


async def history(window: Window, call: Call, params: models.HistoryParams) -> orjson.Fragment:
    with _named_session(window, call) as session:
        before, projections = params.get("beforeSeq"), None
        if before is None and window.options.projections:
            projections = pages.baseline(session, params.get("keys"))
        count = params.get("maxMessages") or pages.DEFAULT_MESSAGES
        stream = params.get("stream") is not False
        return orjson.Fragment(pages.page(session, before, count, stream, projections))


async def subscribe(window: Window, call: Call, params: models.SubscribeParams) -> Json:
    with window.sessions.using(params["sessionId"]) as session:
        window.subscribe(session, call.method, params)
        return {"lastSeq": session.last_seq}


async def unsubscribe(window: Window, call: Call, params: SessionRef) -> Json:
    with window.sessions.using(params["sessionId"]) as session:
        window.unsubscribe(session.id)
        return {}


async def append(window: Window, call: Call, params: models.AppendParams) -> Json:
    type, data, expected = params["type"], params["data"], params.get("expectSeq")
    opened = window.sessions.plugins.open_events
    if entry := opened.get(type):
        check_params(entry[1], data, within="data")
    elif not (type.startswith(_FREE_TYPES) and type.isprintable()):
        allowed = ", ".join(name for name, _ in opened)
        raise InvalidParams(f"Invalid params: type: use {allowed} or a type under {_FREE_TYPES}.")
    with _named_session(window, call) as session, session.write() as log:
        if expected not in (None, log.last_seq):
            raise Conflict(f"The log is at seq {log.last_seq}, not {expected}. Read it again.")
        return {"seq": log.add(type, data)}


async def fork(window: Window, call: Call, params: models.ForkParams) -> Json:
    with _named_session(window, call) as session:
        return {"sessionId": window.sessions.fork(session, params.get("atSeq"))}


async def search(window: Window, call: Call, params: models.SearchParams) -> Json:
    store, limit = window.sessions.store, params.get("limit") or searching.DEFAULT_LIMIT
    return {"hits": searching.search(store, params["query"], params.get("cwd"), limit)}


async def execute(window: Window, call: Call, params: models.ExecuteParams) -> Json:
    with _named_session(window, call) as session:
        match = window.catalog(session).match([text_block(params["line"])])
        if match is None:
            return {"matched": False}
        command = CommandRun(window, session, match)
        window.tasks.start_soon(command.run_unattended)
        return {"matched": True, "commandId": command.id}


async def list_commands(window: Window, call: Call, params: SessionRef) -> Json:
    with _named_session(window, call) as session:
        shown = ("name", "description", "input")
        offered = window.catalog(session).offered()
        return {
            "commands": [{key: c[key] for key in shown if c.get(key) is not None} for c in offered]
        }


async def call_plugin(method: Method, window: Window, call: Call, params: Any) -> Any:
    check_params(SessionRef, call.params or {})
    with _named_session(window, call) as session:
        try:
            invocation = Invocation(window, session)
            result = await invocation.run(lambda run: method.handler(run, params))
            return check_value(method.result, result)
        except RpcError:
            raise
        except (Exception, SystemExit) as error:
            problem = f"The plugin's method {method.name} failed. {type(error).__name__}: {error}"
            raise RpcError(INTERNAL_ERROR, problem) from error


@contextmanager
def _named_session(window: Window, call: Call) -> Iterator[Session]:
    with window.sessions.using(call.params["sessionId"]) as session:
        window.subscribe_by_default(session, call.method)
        yield session


HANDLERS = {
    "session.history": history,
    "session.subscribe": subscribe,
    "session.unsubscribe": unsubscribe,
    "session.append": append,
    "session.fork": fork,
    "session.search": search,
    "command.execute": execute,
    "command.list": list_commands,
}
