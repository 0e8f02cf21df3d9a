"""An editor for tests: it drives a real process through pipes, and keeps all that it is sent."""

import itertools
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

ADAPTER = str(Path(sysconfig.get_path("scripts")) / "acp-adapter")
SCRIPTED_AGENT = [sys.executable, "-m", "acp_conformance.agent"]
CAPABILITIES = {"fs": {"readTextFile": True, "writeTextFile": True}, "terminal": True}
PATIENCE = 60


def adapter_command(store, options=(), agent=(), flags=()):
    behind = [] if agent is None else ["--", *(agent or SCRIPTED_AGENT), *map(str, options)]
    return [ADAPTER, "--store", str(store), *map(str, flags), *behind]


def until(condition, what="a condition"):
    """Poll for what no message announces."""
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return found


def text_block(text):
    return {"type": "text", "text": text}


def of_type(events, *types):
    return [event for event in events if event["type"] in types]


class Editor:
    def __init__(self, command, cwd, env=None, **popen):
        self.cwd = str(cwd)
        self.received = []
        self.answers = {}
        """By method: the result for such a request, or a function of its params."""
        self._ids = itertools.count(1)
        self._heard = threading.Condition()
        self._writing = threading.Lock()
        self._ended = False
        self._responses = {}
        self._stderr = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env=os.environ | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            **popen,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.close()
        finally:
            self.kill()
            stderr = self.stderr
            print(stderr[-5000:], file=sys.stderr)
            self._stderr.close()
        assert "Traceback" not in stderr
        assert not [message for message in self.received if "unparsable" in message]

    @property
    def stderr(self):
        size = os.fstat(self._stderr.fileno()).st_size
        return os.pread(self._stderr.fileno(), size, 0).decode(errors="replace")

    def close(self):
        """End the input, and give the exit status."""
        with suppress(OSError):
            self.process.stdin.close()
        status = self.process.wait(PATIENCE)
        self._reader.join(PATIENCE)
        return status

    def kill(self):
        self.process.kill()
        self.close()

    def send(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n"
        with self._writing:
            self.process.stdin.write(line)
            self.process.stdin.flush()

    def notify(self, method, /, **params):
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def start(self, method, /, **params):
        id = next(self._ids)
        self.send({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        return id

    def answer(self, request, result):
        self.send({"jsonrpc": "2.0", "id": request["id"], "result": result})

    def response(self, id):
        return self.wait_until(lambda: self._responses.get(id))

    def result(self, id):
        response = self.response(id)
        assert "result" in response, response
        return response["result"]

    def call(self, method, /, **params):
        return self.result(self.start(method, **params))

    def error(self, method, /, **params):
        response = self.response(self.start(method, **params))
        assert "error" in response, response
        return response["error"]

    def wait_until(self, condition):
        with self._heard:
            self._heard.wait_for(lambda: condition() or self._ended, PATIENCE)
            found = condition()
        assert found, f"it never came; the last messages: {str(self.received[-5:])[:3000]}"
        return found

    def wait(self, predicate, since=0):
        """The first message from `since` on for which the predicate holds."""
        return self.wait_until(lambda: next(filter(predicate, self.received[since:]), None))

    def mark(self):
        return len(self.received)

    def initialize(self, capabilities=None):
        offered = CAPABILITIES if capabilities is None else capabilities
        self.initialized = self.call("initialize", protocolVersion=1, clientCapabilities=offered)
        return self.initialized

    def new(self, **params):
        reply = self.call("session/new", **{"cwd": self.cwd, "mcpServers": [], **params})
        return Session(self, reply["sessionId"], reply)

    def session(self, session):
        """A handle on a session, given by id or by another handle. Nothing is sent."""
        return Session(self, getattr(session, "id", session))

    def load(self, session, method="session/load", **params):
        opened = self.session(session)
        opened.reply = opened.call(method, **{"cwd": self.cwd, "mcpServers": [], **params})
        return opened

    def resume(self, session, **params):
        return self.load(session, "session/resume", **params)

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                if line.endswith(b"\n"):  # a kill may cut the last one
                    self._take(line)
        with self._heard:
            self._ended = True
            self._heard.notify_all()

    def _take(self, line):
        try:
            message = json.loads(line)
        except ValueError:
            message = {"unparsable": line}
        with self._heard:
            self.received.append(message)
            if isinstance(message, dict) and "method" not in message:
                self._responses[message.get("id")] = message
            self._heard.notify_all()
        if isinstance(message, dict) and "id" in message and message.get("method") in self.answers:
            answer = self.answers[message["method"]]
            with suppress(OSError, ValueError):
                self.answer(message, answer(message["params"]) if callable(answer) else answer)


class Session:
    def __init__(self, editor, id, reply=None):
        self.editor = editor
        self.id = id
        self.reply = reply

    def start(self, method, /, **params):
        return self.editor.start(method, sessionId=self.id, **params)

    def call(self, method, /, **params):
        return self.editor.call(method, sessionId=self.id, **params)

    def error(self, method, /, **params):
        return self.editor.error(method, sessionId=self.id, **params)

    def start_prompt(self, prompt):
        blocks = [text_block(prompt)] if isinstance(prompt, str) else prompt
        return self.start("session/prompt", prompt=blocks)

    def prompt(self, prompt):
        """Run a prompt to `end_turn`, and give its answer: no notice, and no other window's."""
        since = self.editor.mark()
        assert self.editor.result(self.start_prompt(prompt))["stopReason"] == "end_turn"
        sent = (message["params"] for message in self.sent("session/update", since))
        own = (params["update"] for params in sent if not _marks(params).get("otherWindow"))
        return _text(u for u in own if u["sessionUpdate"] == "agent_message_chunk").rstrip("\n")

    def hold_turn(self, script="", then="wait"):
        """Start a turn, and give its request once the agent has run the script and waits."""
        since = self.editor.mark()
        request = self.start_prompt(f"{script}\nsay working\n{then}".lstrip())
        self.editor.wait_until(lambda: self.said(since).endswith("working"))
        return request

    def cancel(self):
        self.editor.notify("session/cancel", sessionId=self.id)

    def sent(self, method, since=0):
        """The requests or notifications of a method that have come for this session."""
        messages = (m for m in self.editor.received[since:] if isinstance(m, dict))
        named = (m for m in messages if m.get("method") == method)
        return [m for m in named if m["params"].get("sessionId") == self.id]

    def wait_for(self, method, since=0):
        return self.editor.wait_until(lambda: self.sent(method, since))[0]

    def updates(self, *kinds, since=0):
        updates = (m["params"]["update"] for m in self.sent("session/update", since))
        return [update for update in updates if not kinds or update["sessionUpdate"] in kinds]

    def said(self, since=0, role="agent"):
        return _text(self.updates(f"{role}_message_chunk", since=since))

    def notices(self, since=0):
        chunks = self.updates("agent_message_chunk", since=since)
        return [c["content"]["text"].strip() for c in chunks if _kind(c) == "notice"]

    def frames(self, method, since=0):
        return [message["params"] for message in self.sent(method, since)]

    def events(self, *types):
        """The whole log, page by page."""
        page = self.call("session.history", maxMessages=1000)
        events = page["events"]
        while page["hasMore"]:
            page = self.call("session.history", maxMessages=1000, beforeSeq=events[0]["seq"])
            events = page["events"] + events
        return of_type(events, *types) if types else events

    def logged(self, type):
        return [event["data"] for event in self.events(type)]

    def values(self):
        return self.call("session.history", maxMessages=1, stream=False)["projections"]["values"]

    def outcome(self, command_id):
        """The data of a command's `command/done`, once there is one."""

        def done():
            return [data for data in self.logged("command/done") if data["commandId"] == command_id]

        return until(done, "command/done")[0]

    def command(self, line):
        return self.outcome(self.call("command.execute", line=line)["commandId"])


def _marks(holder):
    return (holder.get("_meta") or {}).get("acp-adapter", {})


def _kind(update):
    return _marks(update).get("kind")


def _text(chunks):
    return "".join(c["content"].get("text", "") for c in chunks if _kind(c) != "notice")
