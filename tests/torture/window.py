"""One editor window: it works on the shared sessions, and starts again whenever it is killed."""

import itertools
import json
import os
import signal
import threading
import time
from contextlib import suppress

from tests.support.editor import SCRIPTED_AGENT, Editor, adapter_command, text_block

_ALLOW = {"outcome": {"outcome": "selected", "optionId": "yes"}}
_NOTING_ITS_PID = ["sh", "-c", 'echo $$ > "$0"; exec "$@"']
# Windows differ in how their agent gets a session back, if at all.
_ABILITIES = [("--can", "resume,close"), ("--can", "load"), ("--can", "resume"), ()]
_LONGEST_FUSE_SECONDS = 0.4
_SHARE_OF_AGENT_KILLS, _SHARE_OF_KILLS_WHILE_OPENING = 0.4, 0.1


class Window:
    def __init__(self, run, number, random):
        self.editor = None
        self._run = run
        self._random = random
        self._tokens = (f"<{number}.{count}>" for count in itertools.count())
        self._pid_file = run.directory / f"agent-{number}.pid"
        options = [*_ABILITIES[number], "--state", "agents", "--commands", "review"]
        agent = [*_NOTING_ITS_PID, self._pid_file.name, *SCRIPTED_AGENT]
        self._arguments = options, agent, ["--checkpoint-events", 50]
        self._baselines = {}
        self._doing = "opening"
        self._killed = False
        self._fuse = None

    def work(self):
        """Ends when the run has had its kills, with the adapter alive and every session open."""
        while self.editor is None:
            self._pid_file.unlink(missing_ok=True)
            self.editor = Editor(
                adapter_command(self._run.store, *self._arguments), self._run.directory
            )
            self.editor.answers["session/request_permission"] = _ALLOW
            self._baselines, self._killed, self._fuse = {}, False, None
            try:
                self._live()
            except (AssertionError, OSError):
                if not self._killed:
                    raise
            finally:
                if self._fuse is not None:
                    self._fuse.join()
            if self._killed:
                self.close()

    def close(self):
        editor, self.editor = self.editor, None
        status, ledger = editor.close(), self._run.ledger
        ledger.take_connection(editor.received)
        if status != (-signal.SIGKILL if self._killed else 0) or "Traceback" in editor.stderr:
            ledger.problems.append(f"an adapter exited with {status}: {editor.stderr[-3000:]}")

    def open(self, id):
        session = self.editor.session(id)
        if id not in self._baselines:
            self._doing = "opening"
            self._call(session, "session.subscribe", afterSeq=self._random.choice([-1, None, None]))
            self._baselines[id] = self._read(session)["projections"]
            way = self._random.choice(["session/load", "session/resume"])
            self._call(session, way, cwd=self.editor.cwd, mcpServers=[])
        return session

    def values(self, id):
        """As a client keeps them: the first baseline, then frames alone."""
        baseline = self._baselines[id]
        frames = self.editor.session(id).frames("session/projection")
        later = {f["key"]: f["value"] for f in frames if f["seq"] > baseline["asOfSeq"]}
        return baseline["values"] | later

    def _live(self):
        self._doing = "opening"
        self.editor.initialize()
        if self._random.random() < _SHARE_OF_KILLS_WHILE_OPENING:
            self._light_fuse()
        for id in self._run.active:
            self.open(id)
        acts = {
            self._turn: 8,
            self._command_with_turn: 3,
            self._command_alone: 4,
            self._append: 1,
            self._cancel: 1,
            self._read: 1,
            self._fork: 1,
            self._fork_and_delete: 1,
            self._rest: 1,
        }
        while not self._run.is_over:
            session = self.open(self._random.choice(self._run.active))
            self._light_fuse()
            self._random.choices(list(acts), acts.values())[0](session)

    def _light_fuse(self):
        if not self._killed and not (self._fuse and self._fuse.is_alive()):
            is_agent = self._random.random() < _SHARE_OF_AGENT_KILLS
            delay = self._random.uniform(0, _LONGEST_FUSE_SECONDS)
            self._fuse = threading.Timer(delay, self._kill_agent if is_agent else self._kill)
            self._fuse.start()

    def _kill(self):
        with self._run.ledger.lock:
            if not self._run.is_over:
                self._killed = True
                self.editor.process.kill()
                self._run.kills["adapter", self._doing] += 1

    def _kill_agent(self):
        # There may be none: the last one's successor starts only when it is needed.
        with self._run.ledger.lock, suppress(OSError, ValueError):
            if not self._run.is_over:
                pid = int(self._pid_file.read_text())
                self._pid_file.unlink()
                os.kill(pid, signal.SIGKILL)
                self._run.kills["agent", self._doing] += 1

    def _call(self, session, method, **params):
        """The result, or None for the one error that a run may meet."""
        response = self.editor.response(session.start(method, **params))
        if "error" in response and "killed by signal 9" not in response["error"]["message"]:
            self._run.ledger.problems.append(f"{session.id}: {method} gave {response['error']}")
        return response.get("result")

    def _script(self):
        random, tokens = self._random, self._tokens
        steps = [
            lambda: "\n".join(f"say {next(tokens)} " for _ in range(random.randint(1, 8))),
            lambda: f"say {next(tokens)} \nstream {random.randint(2, 20)} 1",
            lambda: "think Hmm.",
            lambda: "reply",
            lambda: "tool read Read",
            self._long_tool_call,
            lambda: "start-tool execute Build",
            lambda: "ask edit Change",
            lambda: f"todos Step {random.random()}",
            lambda: f"usage {random.randrange(1000)} 1000",
        ]
        chosen = [step() for step in random.choices(steps, k=random.randint(2, 7))]
        return "\nsleep 0.004\n".join(chosen)

    def _long_tool_call(self):
        """Each update repeats the output so far."""
        call, output = {"toolCallId": next(self._tokens).strip("<>")}, ""
        updates = [{"sessionUpdate": "tool_call", **call, "title": "Test"}]
        for status in "in_progress", "in_progress", "completed":
            output += f"{self._random.randbytes(self._random.choice([5, 1500])).hex()} "
            output += next(self._tokens)
            shown = {
                "status": status,
                "content": [{"type": "content", "content": text_block(output)}],
            }
            updates.append({"sessionUpdate": "tool_call_update", **call, **shown})
        return "\nsleep 0.002\n".join(f"update {json.dumps(update)}" for update in updates)

    def _prompt(self, session, lead):
        token = next(self._tokens)
        prompt = [text_block(f"{lead}say {token} \n{self._script()}")]
        result = self._call(session, "session/prompt", prompt=prompt)
        if result == {"stopReason": "end_turn"}:
            self._run.ledger.sessions[session.id].answered.add(token)

    def _turn(self, session):
        self._doing = "prompt"
        self._prompt(session, "")

    def _command_with_turn(self, session):
        self._doing = "command"
        self._prompt(session, self._random.choice(["/review ", "/plan "]))

    def _command_alone(self, session):
        self._doing = "command"
        token = next(self._tokens)
        lines = [f"/rename {token}", f"/goal {token}", "/goal clear", "/plan off", "/help"]
        lines += ["/permissions allow-all", "/permissions ask", "/compact", "/fork"]
        if result := self._call(session, "command.execute", line=self._random.choice(lines)):
            self._run.ledger.sessions[session.id].commands.add(result["commandId"])

    def _append(self, session):
        self._doing = "other"
        data = {"token": next(self._tokens)}
        if result := self._call(session, "session.append", type="x/note", data=data):
            self._run.ledger.sessions[session.id].notes[result["seq"]] = data

    def _cancel(self, session):
        self._doing = "other"
        self._call(session, "session/cancel")

    def _read(self, session):
        page = session.call("session.history", maxMessages=3)
        self._run.ledger.take_page(session.id, page)
        return page

    def _fork(self, session):
        """The fork takes its parent's place. It may be cut at any event, and so logs stay short."""
        self._doing = "fork"
        last = session.call("session.history", maxMessages=1)["projections"]["asOfSeq"]
        at = self._random.choice([last, self._random.randint(-1, last)])
        if result := self._call(session, "session.fork", atSeq=at):
            self._run.replace(session.id, result["sessionId"])

    def _fork_and_delete(self, session):
        """The two share packs, which must outlast the one."""
        self._doing = "fork"
        fork = self.editor.session(session.call("session.fork")["sessionId"])
        self._doing = "delete"
        fork.call("session/delete")
        self._run.deleted.add(fork.id)

    def _rest(self, session):
        """Long enough for an adapter on SQLite to begin its maintenance."""
        self._doing = "rest"
        time.sleep(self._random.uniform(0.2, 0.5))
