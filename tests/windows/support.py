import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from acp_adapter.archive import jsonl
from acp_adapter.store import open_store
from acp_conformance.family import living

ROOT = Path(__file__).parents[2]
ADAPTER = [sys.executable, "-m", "acp_adapter"]
AGENT = [sys.executable, "-m", "acp_conformance.agent"]
PATIENCE = 90


def run(*command, input=b"", **options):
    """Its stdout and stderr are decoded strictly, and keep their line ends."""
    done = subprocess.run(command, input=input, capture_output=True, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}."
        time.sleep(0.05)
    return result


def wait_until_gone(*pids):
    until(lambda: not living() & {*pids}, f"the end of {pids}")


def kill_alone(server):
    """TerminateProcess, for the adapter and for none of its children."""
    os.kill(pid := server.process._root.pid, signal.SIGTERM)
    wait_until_gone(pid)


def only_log():
    """The header and the events of the store's one session. A process would take seconds."""
    with closing(open_store(create=False)) as store:
        [info] = store.listed(2)
        return [*map(json.loads, b"".join(jsonl.export(store, info, print)).splitlines())]
