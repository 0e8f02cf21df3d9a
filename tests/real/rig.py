"""One scratch world for real agents: a home, a project, a store and the mock model."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager

from tests.real.agents import URL
from tests.real.editor import CAPABILITIES, ScriptedEditor
from tests.real.install import CLIENTS, NODE
from tests.real.mock_model import MockModel, last_input
from tests.real.variation import is_side_request
from tests.support.editor import PATIENCE, adapter_command
from tests.support.official import violations_of

_POLL_SECONDS = 0.05  # how long the model takes to notice its shutdown


class Rig:
    def __init__(self, root, model):
        self.home = root / "home"
        self.project = root / "project"
        self.store = root / "store"
        self.model = model
        self._temp = root / "tmp"
        for folder in (self.home, self.project, self._temp):
            folder.mkdir()

    def prepared(self, agent, command):
        """The command under the agent's environment and no other, with its settings in place."""
        url = f"http://127.0.0.1:{self.model.server_port}"
        for name, text in agent.files.items():
            path = self.home / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace(URL, url))
        programs = agent.packages.bin, CLIENTS.bin, NODE.parent, os.defpath
        env = {
            "HOME": self.home,
            "TMPDIR": self._temp,
            "PATH": os.pathsep.join(map(str, programs)),
            "LANG": "C.UTF-8",
            "DO_NOT_TRACK": "1",
        } | {name: value.replace(URL, url) for name, value in agent.env.items()}
        return ["env", "-i", *(f"{name}={value}" for name, value in env.items()), *command]

    def config_of(self, *agents):
        """A config file's text, with an entry for each."""
        commands = (json.dumps(self.prepared(agent, agent.command)) for agent in agents)
        return "".join(
            f"[agents.{a.name}]\ncommand = {c}\n" for a, c in zip(agents, commands, strict=True)
        )

    def behind_adapter(self, agent):
        return adapter_command(self.store, agent=agent.command)

    @contextmanager
    def editor(self, agent, *, alone=False, capabilities=None):
        """An initialized editor. All that it receives must fit the official schema.

        With further `capabilities`, that is the unstable schema.
        """
        command = agent.command if alone else self.behind_adapter(agent)
        offered = CAPABILITIES if agent.takes_files else CAPABILITIES | {"fs": {}}
        with ScriptedEditor(self.prepared(agent, command), self.project) as editor:
            editor.initialize(offered | (capabilities or {}))
            yield editor
        broken = [
            violation
            for item in editor.transcript()
            for violation in violations_of(item.message, item.method, 1, stable=not capabilities)
        ]
        assert not broken, broken

    def run(self, agent, *command, input=""):
        """The output of a program, in the project and with the agent's settings."""
        done = subprocess.run(
            self.prepared(agent, command),
            cwd=self.project,
            input=input,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def in_terminal(self, agent, prompt, session=None):
        """One turn in the agent's own terminal program: in its session of this id, or a new one."""
        resume = (*agent.resume, session) if session else ()
        return self.run(agent, *agent.terminal, *resume, input=prompt).strip()

    def own_sessions(self, agent):
        """The rows that the agent itself lists."""
        with self.editor(agent, alone=True) as editor:
            return editor.list_sessions()

    def asked(self, words):
        """As text, all that the model was given in the last request that ends with these words."""
        turns = [body for body in self.model.requests() if not is_side_request(body)]
        found = [body for body in turns if words in last_input(body)[0]]
        assert found, f"no prompt with {words!r} reached the model"
        return json.dumps(found[-1], ensure_ascii=False)


@contextmanager
def rig_in(root):
    with MockModel(log=root / "model.jsonl", slow_seconds=300) as model:
        threading.Thread(target=model.serve_forever, args=[_POLL_SECONDS], daemon=True).start()
        try:
            yield Rig(root, model)
        finally:
            model.shutdown()
