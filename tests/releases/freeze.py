"""Write a store of the present format, for every later version to open.

Run `python -m tests.releases.freeze` once for each new format. It never touches a frozen one.
"""

import json
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from acp_adapter.store import open_store
from acp_adapter.store.packer import pack
from acp_adapter.store.records import FORMAT_VERSION
from tests.support.editor import Editor, adapter_command
from tests.support.postgres import Cluster

MACHINE = {"ACP_ADAPTER_MACHINE": "frozen"}
TURN = (
    "think Où est le 競合?\nstream 3\ntool read Read the quokka-7 notes\nask edit Change a file\n"
    "todos Find the race, Add a lock\nusage 10 2000\ncompacted\nsay Done."
)


def write_sessions(store):
    """Every kind of event, a fork, a compaction, and a loose turn that a kill left open."""
    with Editor(adapter_command(store), "/", MACHINE) as editor:
        editor.answers["session/request_permission"] = {
            "outcome": {"outcome": "selected", "optionId": "yes"}
        }
        editor.initialize()
        session = editor.new(cwd="/project")
        session.call("session/set_config_option", configId="model", value="large")
        session.call("context.set", section="style", text="Be brief.")
        session.call("session.append", type="x/note", data={"kept": [1, 2.5, None]})
        for prompt in ("/goal Ship it", TURN, "/rename A frozen session", "/permissions read-only"):
            session.prompt(prompt)
        fork = editor.load(session, "session/fork", cwd="/project").reply["sessionId"]
        for prompt in ("/compact say The gist.", "/plan say A plan."):
            editor.session(fork).prompt(prompt)
        session.hold_turn("start-tool execute Build")
        session.call("session.append", type="x/note", data={"long": "Compress me. " * 200})
        expected = {
            s.id: {"events": s.events(), "values": s.values()}
            for s in (session, editor.session(fork))
        }
        editor.kill()
    with closing(open_store(store)) as opened:  # closing folds the WAL into the database
        for info in opened.every_session():
            pack(opened, info.key, through=opened.last_seq(info.key) - 3)
    return json.dumps(expected, ensure_ascii=False) + "\n"


def dumped(url):
    dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], text=True)
    return "".join(
        line for line in dump.splitlines(keepends=True) if not line.startswith(("--", "\\", "\n"))
    )


def main():
    folder = Path(__file__).with_name(f"format-{FORMAT_VERSION}")
    folder.mkdir()
    with tempfile.TemporaryDirectory() as store:
        (folder / "sqlite.json").write_text(write_sessions(store))
        shutil.copyfile(f"{store}/sessions.db", folder / "sessions.db")
    with Cluster.find() as cluster:
        (folder / "postgres.json").write_text(write_sessions(cluster.url()))
        (folder / "postgres.sql").write_text(dumped(cluster.url()))


if __name__ == "__main__":
    main()
