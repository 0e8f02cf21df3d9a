"""The scripted editor. It needs only standard ACP, so it drives an agent and the adapter alike."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.support.editor import Editor

PERMISSION = "session/request_permission"
CAPABILITIES = {
    "fs": {"readTextFile": True, "writeTextFile": True},
    "auth": {"terminal": True},
    "_meta": {"terminal_output": True, "terminal-auth": True},
}


@dataclass(frozen=True)
class Refusal:
    code: int
    message: str


@dataclass(frozen=True)
class Received:
    """A message, with its method or, for a reply, that of the request."""

    method: str
    message: dict

    @property
    def is_reply(self):
        return "method" not in self.message

    @property
    def payload(self):
        return self.message.get("result" if self.is_reply else "params")

    @property
    def update(self):
        return self.payload["update"] if self.method == "session/update" else {}

    @property
    def kind(self):
        return self.update.get("sessionUpdate", self.method)


class ScriptedEditor(Editor):
    """Serves files, and allows what it is asked until it is told otherwise."""

    def __init__(self, command, cwd):
        self.requests = []
        super().__init__(command, cwd)
        self.answers |= {
            "fs/read_text_file": _read,
            "fs/write_text_file": _write,
            "craft/drainMidTurnQueue": Refusal(-32601, "Method not found"),  # Qwen's own
        }
        self.choose("allow_once")

    def choose(self, kind):
        self.answers[PERMISSION] = partial(pick, kind)

    def start(self, method, /, **params):
        id = super().start(method, **params)
        self.requests.append({"id": id, "method": method, "params": params})
        return id

    def answer(self, request, result):
        if isinstance(result, Refusal):
            self.send({"jsonrpc": "2.0", "id": request["id"], "error": vars(result)})
        else:
            super().answer(request, result)

    def list_sessions(self, **params):
        """The rows of all pages."""
        page = self.call("session/list", **params)
        cursor = page.get("nextCursor")
        return page["sessions"] + (
            self.list_sessions(**params | {"cursor": cursor}) if cursor else []
        )

    def transcript(self):
        return transcript_of(self.requests, self.received)


def transcript_of(sent, received):
    methods = {message.get("id"): message["method"] for message in sent if "method" in message}
    return [Received(each.get("method") or methods[each["id"]], each) for each in received]


def pick(kind, request):
    """Agents name their permission options as they like, so pick by kind."""
    option = next(each for each in request["options"] if each["kind"] == kind)
    return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}


def start_slow_turn(session, keyword="SLOW"):
    """The prompt's request, once the mock model's first word has come."""
    since = session.editor.mark()
    request = session.start_prompt(keyword)
    session.editor.wait_until(lambda: "tick" in session.said(since))
    return request


def cancel(session, request):
    """The turn's stop reason."""
    session.cancel()
    return session.editor.result(request)["stopReason"]


def _read(request):
    path = Path(request["path"])
    return {"content": path.read_text()} if path.exists() else Refusal(-32002, "No such file")


def _write(request):
    Path(request["path"]).write_text(request["content"])
    return {}
