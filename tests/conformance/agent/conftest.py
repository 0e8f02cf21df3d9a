import sys
from contextlib import ExitStack

import pytest

from acp_conformance.server import Record, Server
from acp_conformance.session import Session
from tests.support.editor import SCRIPTED_AGENT, Editor
from tests.support.shared import SHARED, official

EVERYTHING = {"terminal": True, "subagents": {}, "plan": {}, "session": {"cursors": {}}}
DEFINITIONS = {
    "session/update": "SessionNotification",
    "session/request_permission": "RequestPermissionRequest",
    "terminal/create": "CreateTerminalRequest",
}


@pytest.fixture
def start():
    """Starts the scripted agent with these options; the kit's own client drives it."""
    agents = []

    def start(*options):
        command = [sys.executable, "-m", "acp_conformance.agent", *map(str, options)]
        agents.append(Server("agent", command, 30, Record()))
        return agents[-1]

    yield start
    for agent in agents:
        agent.kill()


@pytest.fixture
def open_session(start, tmp_path):
    return lambda *options: Session.new(start(*options), str(tmp_path))


@pytest.fixture
def session(open_session):
    return open_session()


@pytest.fixture
def connect(tmp_path):
    """Starts the agent behind an editor that takes everything, and checks what it was sent."""
    editors = []
    with ExitStack() as running:

        def connect(*options, capabilities=EVERYTHING):
            command = [*SCRIPTED_AGENT, *map(str, options)]
            editors.append(running.enter_context(Editor(command, tmp_path)))
            editors[-1].initialize(capabilities)
            return editors[-1]

        yield connect
    if (SHARED / "acp/schema").exists():
        for editor in editors:
            official("InitializeResponse").validate(editor.greeting)
            for message in editor.received:
                if definition := DEFINITIONS.get(message.get("method")):
                    official(definition).validate(message["params"])
