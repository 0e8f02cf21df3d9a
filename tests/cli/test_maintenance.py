"""`prune`, and subcommands on a store that is not there."""

import time
from pathlib import Path

from tests.archive.files import header, line, numbered, turn, user, write
from tests.benchmarks.sides import size_of
from tests.cli.command import sqlite_only
from tests.store.logs import noise
from tests.support.postgres import execute


def import_aged(cli, id, days, words="Hi"):
    then = int((time.time() - days * 86_400) * 1000)
    events = (event | {"time": then} for event in numbered(turn(1, user(words))))
    write(cli.cwd, log=header(id, createdAt=then) + b"".join(map(line, events)))
    cli("import", "log")


def listed(cli):
    return {row["sessionId"] for row in cli.objects("list")}


def test_prune_removes_what_is_older_and_a_dry_run_only_names_it(cli):
    for id, days in ("old", 31), ("recent", 29):
        import_aged(cli, id, days)
    assert cli("prune", "--older-than", 30, "--dry-run").stdout.split() == [
        "Would",
        "delete",
        "old",
    ]
    assert listed(cli) == {"old", "recent"}
    assert cli.object("prune", "--older-than", 30)["sessionId"] == "old"
    assert listed(cli) == {"recent"}
    assert "No damage in 1 session" in cli("verify").stdout


def test_prune_leaves_a_running_turn_and_takes_one_that_a_kill_left_open(cli, window):
    live, dead = window().new(), window().new()
    for session in live, dead:
        session.hold_turn()
    dead.editor.kill()
    assert f"{live.id} is in use" in cli("prune", "--older-than", 0).stderr
    assert listed(cli) == {live.id}


@sqlite_only
def test_prune_gives_the_space_back_while_a_window_has_the_store_open(cli, store, window):
    window().new()
    import_aged(cli, "old", 31, noise(1, 4_000_000))
    before = size_of(store)
    cli("prune", "--older-than", 30)
    assert size_of(store) < 300_000 < 2_000_000 < before


def test_subcommand_that_needs_sessions_creates_no_store(cli, store):
    statuses = {"list": 0, "search x": 0, "verify": 0, "prune --older-than 1": 0}
    statuses |= dict.fromkeys(["show x", "export x", "watch x", "delete x"], 1)
    for words, status in statuses.items():
        said = cli(*words.split(), status=status).stderr
        assert f"There is no store in {'that PostgreSQL' if '://' in store else store}" in said
    if "://" in store:
        assert execute(store, "SELECT 1 FROM pg_tables WHERE schemaname = current_schema") == []
    else:
        assert not Path(store).exists()
