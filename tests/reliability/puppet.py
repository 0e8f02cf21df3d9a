"""An agent that the test plays itself, for what no script can say.

The adapter starts a real process, which hands its stdin and stdout over a Unix socket.
"""

import itertools
import json
import shutil
import socket
import sys
import tempfile
import threading
from contextlib import suppress

from tests.support.editor import PATIENCE, text_block

_HAND_OVER_PIPES = """
import os, socket, sys
with socket.socket(socket.AF_UNIX) as stage:
    stage.connect(sys.argv[1])
    socket.send_fds(stage, [b"."], [0, 1])
    os.closerange(0, 2)
    stage.recv(1)
os._exit(0)
"""


def modes(*ids):
    return {"currentModeId": ids[0], "availableModes": [{"id": id, "name": id} for id in ids]}


def select(id, *values, **fields):
    options = [{"value": value, "name": value} for value in values]
    chosen = {"type": "select", "currentValue": values[0], "options": options}
    return {"id": id, "name": id, **chosen, **fields}


def chunk(text, kind="agent_message_chunk", **fields):
    return {"sessionUpdate": kind, "content": text_block(text), **fields}


def output(text):
    """The content of a tool call."""
    return [{"type": "content", "content": text_block(text)}]


def permission(call_id="call"):
    """The params of a permission request."""
    options = [
        {"optionId": "yes", "name": "Allow", "kind": "allow_once"},
        {"optionId": "no", "name": "Reject", "kind": "reject_once"},
    ]
    return {"toolCall": {"toolCallId": call_id, "kind": "edit"}, "options": options}


def line(**members):
    return json.dumps({"jsonrpc": "2.0", **members}, separators=(",", ":")).encode() + b"\n"


class Stage:
    """`agent` is the newest process. Each answers by itself the methods in `answers`."""

    def __init__(self):
        self._directory = tempfile.mkdtemp(prefix="acp-")  # a socket's path must be short
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(f"{self._directory}/stage")
        self._listener.listen()
        self.command = [sys.executable, "-S", "-c", _HAND_OVER_PIPES, self._listener.getsockname()]
        self.capabilities = {}
        self.agents = []
        ids = itertools.count(1)
        self.answers = {
            "initialize": lambda: {
                "protocolVersion": 1,
                "agentInfo": {"name": "puppet", "version": "1"},
                "agentCapabilities": self.capabilities,
            },
            "session/new": lambda: {"sessionId": f"own-{next(ids)}"},
        }
        self.heard = threading.Condition()
        self.received = []
        """The messages to any of the agents that the test has not taken yet."""

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        for agent in self.agents:
            agent.exit()
        shutil.rmtree(self._directory)

    @property
    def agent(self):
        return self.agents[-1]

    def offer(self, **settings):
        """New sessions have these modes, models or options."""
        opened = self.answers["session/new"]
        self.answers["session/new"] = lambda: opened() | settings

    def take(self, method=None, id=None):
        """The next message of a method, or the response with an id, whichever process got it."""

        def find():
            wanted = (m for m in self.received if m.get("method") == method)
            return next((m for m in wanted if method or m.get("id") == id), None)

        with self.heard:
            found = self.heard.wait_for(find, PATIENCE)
            assert found, f"the agent never got {method or id}: {str(self.received)[-2000:]}"
            self.received.remove(found)
        return found

    def _accept(self):
        with suppress(OSError):
            while True:
                self.agents.append(Puppet(self, self._listener.accept()[0]))
                threading.Thread(target=self.agent.read, daemon=True).start()


class Puppet:
    def __init__(self, stage, connection):
        self.take = stage.take
        self._stage = stage
        self._connection = connection
        self.messages = []
        """All that this process was sent, in order."""
        self._writing = threading.Lock()
        self._deaf_after = None
        _, (stdin, stdout), _, _ = socket.recv_fds(connection, 1, 2)
        self._stdin, self.stdout = open(stdin, "rb"), open(stdout, "wb")  # noqa: SIM115

    def send(self, *lines):
        """In one write, so that the adapter is likely to read them together."""
        with self._writing:
            self.stdout.write(b"".join(lines))
            self.stdout.flush()

    def reply(self, request, result):
        self.send(line(id=request["id"], result=result))

    def refuse(self, request, code, **fields):
        self.send(line(id=request["id"], error={"code": code, "message": "No.", **fields}))

    def close_input_after(self, method):
        self._deaf_after = method

    def exit(self):
        with suppress(OSError):
            self.stdout.close()
        self._connection.close()

    def read(self):
        with self._stdin, suppress(OSError, ValueError):
            for message in map(json.loads, self._stdin):
                for member in message if isinstance(message, list) else [message]:
                    if self._deaf_after and member.get("method") == self._deaf_after:
                        self._stdin.close()
                        return self._hear(member)
                    self._hear(member)
        return self.exit()

    def _hear(self, message):
        self.messages.append(message)
        if "id" in message and (answer := self._stage.answers.get(message.get("method"))):
            self.reply(message, answer())
            return
        with self._stage.heard:
            self._stage.received.append(message)
            self._stage.heard.notify_all()


class Turn:
    """A prompt that has reached the agent. The methods that give lines send nothing."""

    def __init__(self, session, stage, text="Go on."):
        self.request = session.start_prompt(text)
        self.prompt = stage.take("session/prompt")
        self.own_id = self.prompt["params"]["sessionId"]
        self.agent = stage.agent
        self._editor = session.editor

    def update(self, update):
        return line(method="session/update", params={"sessionId": self.own_id, "update": update})

    def says(self, text, **fields):
        return self.update(chunk(text, **fields))

    def asks(self, id, method, **params):
        return line(id=id, method=method, params={"sessionId": self.own_id, **params})

    def calls(self, id, update="tool_call", /, **fields):
        return self.update({"sessionUpdate": update, "toolCallId": id, **fields})

    def ending(self, stop_reason="end_turn"):
        return line(id=self.prompt["id"], result={"stopReason": stop_reason})

    def finish(self, *lines):
        self.agent.send(*lines, self.ending())
        assert self._editor.result(self.request) == {"stopReason": "end_turn"}

    def crash(self):
        self.agent.exit()
        assert self._editor.response(self.request)["error"]["code"] == -32603
