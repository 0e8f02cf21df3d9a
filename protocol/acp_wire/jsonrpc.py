"""JSON-RPC 2.0: split a line into its messages, and build lines. Payloads stay plain JSON."""

import re
from typing import Any, NamedTuple

from acp_wire.codec import TooDeep, as_object, as_text, dumps, loads
from acp_wire.errors import INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR, RpcError
from acp_wire.limits import MAX_BATCH, MAX_LINE_READ, MIB
from acp_wire.line_buffer import Overlong

Id = int | float | str | None


class Request(NamedTuple):
    id: Id
    method: str
    params: Any


class Notification(NamedTuple):
    method: str
    params: Any


class Response(NamedTuple):
    id: Id
    outcome: Any  # the result, or an RpcError


class Invalid(NamedTuple):
    """Not a message. `id` is that of the request that it seems meant to be."""

    id: Id
    error: RpcError


Message = Request | Notification | Response | Invalid

_ID_IN_HEAD = re.compile(
    rb'\s*\{\s*(?:"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*,\s*)*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*,'
    rb'\s*(?:"jsonrpc"\s*:\s*"2.0"\s*,\s*)?("result"|"error")?'
)


def parse(line: bytes | Overlong) -> Message | list[Message]:
    """One message, or the members of a batch."""
    if isinstance(line, Overlong):
        return _refuse(line.head, f"longer than {MAX_LINE_READ // MIB} MiB")
    try:
        value = loads(line)
    except TooDeep as error:
        return _refuse(line, str(error))
    except ValueError as error:
        if reply := _refused_reply(line, "not JSON in UTF-8"):
            return reply
        advice = f"Parse error: {error}. Send one JSON-RPC message a line, in UTF-8."
        return Invalid(None, RpcError(PARSE_ERROR, advice))
    if not isinstance(value, list):
        return _classify(value)
    if not 0 < len(value) <= MAX_BATCH:
        return _invalid(None, f"a batch must have between 1 and {MAX_BATCH} members")
    return [_classify(member) for member in value]


def _classify(value: Any) -> Message:
    if not isinstance(value, dict):
        return _invalid(None, "a message must be an object")
    id = value.get("id")
    if id is not None and type(id) not in (int, str, float):
        return _invalid(None, "id must be a string, a number or null")
    if "method" not in value and ("result" in value or "error" in value):
        error = value.get("error")
        return Response(id, value.get("result") if error is None else _error(as_object(error)))
    if value.get("jsonrpc") != "2.0":
        return _invalid(id, 'jsonrpc must be "2.0"')
    method, params = value.get("method"), value.get("params")
    if not isinstance(method, str):
        return _invalid(id, "method must be a string")
    if params is not None and not isinstance(params, dict | list):
        return _invalid(id, "params must be an object or an array")
    return Request(id, method, params) if "id" in value else Notification(method, params)


def _error(members: dict[str, Any]) -> RpcError:
    code, message = members.pop("code", None), as_text(members.pop("message", None))
    return RpcError(code if type(code) is int else INTERNAL_ERROR, message, members)


def _invalid(id: Id, problem: str) -> Invalid:
    return Invalid(id, RpcError(INVALID_REQUEST, f"Invalid request: {problem}."))


def _refuse(head: bytes, problem: str) -> Message:
    advice = f"the line is {problem}; send less"
    return _refused_reply(head, problem) or _invalid(id_in_head(head), advice)


def _refused_reply(head: bytes, problem: str) -> Response | None:
    if (found := _ID_IN_HEAD.match(head)) and found[2]:
        error = RpcError(INTERNAL_ERROR, f"The reply was refused: it is {problem}.")
        return Response(id_in_head(head), error)
    return None


def id_in_head(head: bytes) -> Id:
    """Nobody need wait on a line that cannot be read, if its first members tell its id."""
    found = _ID_IN_HEAD.match(head)
    try:
        id: Id = loads(found[1]) if found else None
    except ValueError:
        return None
    return id


def encode_request(id: Id, method: str, params: Any) -> bytes:
    call = {"jsonrpc": "2.0", "id": id, "method": method}
    return dumps(call if params is None else {**call, "params": params})


def encode_notification(method: str, params: Any) -> bytes:
    call = {"jsonrpc": "2.0", "method": method}
    return dumps(call if params is None else {**call, "params": params})


def encode_response(id: Id, outcome: Any) -> bytes:
    # The id is encoded apart: it may need the slow encoder, which cannot splice fragments.
    if isinstance(outcome, RpcError):
        return b'{"jsonrpc":"2.0","id":%b,"error":%b}' % (dumps(id), dumps(outcome.to_json()))
    return b'{"jsonrpc":"2.0","id":%b,"result":%b}' % (dumps(id), dumps(outcome))
