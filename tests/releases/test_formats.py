"""What a release stored opens whole in every later one. The files here never change."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from acp_adapter.store.records import FORMAT_VERSION
from tests.releases.freeze import MACHINE
from tests.support.editor import ADAPTER, adapter_command
from tests.support.postgres import execute

SUMS = "tokens", "cost"


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_store_opens_whole_and_goes_on(request, start, tmp_path, version, database):
    frozen = Path(__file__).with_name(f"format-{version}")
    if database == "sqlite":
        store = tmp_path
        shutil.copy(frozen / "sessions.db", store)
    else:
        cluster = request.getfixturevalue("cluster")
        cluster.administer(f"CREATE DATABASE format_{version} OWNER acp")
        store = cluster.url(f"format_{version}")
        execute(store, (frozen / "postgres.sql").read_text())
    expected = json.loads((frozen / f"{database}.json").read_text())
    editor = start(adapter_command(store), env=MACHINE)
    editor.initialize()

    listed = editor.call("session/list")["sessions"]
    titles = {id: stored["values"]["title"] for id, stored in expected.items()}
    assert {s["sessionId"]: s["title"] for s in listed} == titles
    for query in ("QUOKKA-7", "競合"):
        hits = editor.call("session.search", query=query)["hits"]
        assert {hit["sessionId"] for hit in hits} == set(expected)
    for id, stored in expected.items():
        session = editor.load(id)
        events = session.events()
        assert events[: len(stored["events"])] == stored["events"]
        values, kept = session.values(), stored["values"]
        kept["status"]["state"] = "idle"  # the open turn is repaired, and only then counted
        if totals := kept.pop("totals", None):
            assert [values["totals"][sum] for sum in SUMS] == [totals[sum] for sum in SUMS]
        assert {key: values[key] for key in kept} == kept
        assert "w0 w1 w2 Done." in session.said().replace("allowed", "")
        assert '"large"' in session.prompt("settings")
        assert ("The gist." if "The gist." in session.said() else "> w0 w1") in session.prompt(
            "recall"
        )
    editor.close()
    subprocess.run([ADAPTER, "verify", "--store", store], check=True)


def test_released_snapshots_still_give_their_patch(tmp_path):
    frozen = Path(__file__).with_name("format-2")
    shutil.copy(frozen / "sessions.db", tmp_path)
    subprocess.run(["tar", "-xzmf", frozen / "snapshots.tar.gz", "-o"], cwd=tmp_path, check=True)
    for id in json.loads((frozen / "sqlite.json").read_text()):
        patch = subprocess.check_output([ADAPTER, "diff", id, "--store", tmp_path], text=True)
        assert patch.endswith("+++ b/a.txt\n@@ -0,0 +1 @@\n+new\n")
        assert "b.txt" not in patch
