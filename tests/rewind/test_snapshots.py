"""What is recorded, where, and for how long."""

import os
import shutil
import stat
from pathlib import Path

import pytest

from acp_adapter.domains.rewind import repository, work_tree
from acp_adapter.domains.rewind.git import SnapshotError
from acp_adapter.domains.rewind.work_tree import LARGEST_FILE, MIB
from tests.rewind.project import Executable, Link, Project, git, put, tree
from tests.support.editor import adapter_command

ODD = {
    "crlf.txt": b"\xef\xbb\xbfone\r\ntwo\nthree\r\n$Id$",
    "image.bin": bytes(range(256)),
    "run.sh": Executable(b"#!/bin/sh\n"),
    "link": Link("../nowhere"),
    "empty": b"",
    'sub/new\nline\t"quoted" \\ é*': b"odd\n",
    ":(glob)-x": b"magic\n",
    os.fsdecode(b"latin-\xe9"): b"caf\xe9\n",
}


def stats(folder):
    return {path: (*path.lstat()[:7], path.lstat().st_ctime_ns) for path in folder.rglob("*")}


def blobs(store):
    [path] = [path for path in Path(store, "snapshots").iterdir() if path.name != "running"]
    return git(path, "--git-dir=.", "cat-file", "--batch", "--batch-all-objects")


def test_bytes_come_back_exactly_and_the_patch_makes_them_again(project):
    project.put({**ODD, ".gitattributes": b"* text=auto eol=lf ident\n*.txt -diff\n"})
    (project.folder / "crlf.txt").chmod(0o600)
    before = project.tree()

    def work():
        project.put({name: None for name in ODD if name != "crlf.txt"})
        project.put({"run.sh": b"#!/bin/sh\n", "link": b"file", "a/b": Link("c"), "b": b"\0\1"})
        (project.folder / "crlf.txt").write_bytes(b"one\r\n")

    project.turn(work)
    after, patch = project.tree(), project.patch()
    project.succeeds("/rewind")
    assert project.tree() == before
    assert stat.S_IMODE((project.folder / "crlf.txt").stat().st_mode) == 0o600
    project.succeeds("/rewind undo")
    assert project.tree() == after

    put(copy := project.folder.with_name("copy"), before | {".gitattributes": None})
    git(copy, "apply", "--whitespace=nowarn", input=patch)
    assert tree(copy) | {".gitattributes": before[".gitattributes"]} == after


def test_the_users_repository_is_only_read_and_none_of_its_programs_runs(project, tmp_path):
    folder, trace = project.folder, tmp_path / "trace"
    program = Executable(f"#!/bin/sh\ntouch {trace}\ncat\n".encode())
    hooks = "post-index-change", "reference-transaction", "post-checkout", "spy"
    project.put({f".git/hooks/{name}": program for name in hooks})
    project.put({".gitattributes": b"* filter=spy diff=spy\n"})
    for key in "core.fsmonitor", "filter.spy.clean", "filter.spy.smudge", "diff.spy.textconv":
        git(folder, "config", key, f"{folder}/.git/hooks/spy")
    git(folder, "config", "core.untrackedCache", "true")
    before = stats(folder / ".git")

    project.turn({"a": b"2\n", "new": b"x"})
    for line in "/diff", "/rewind", "/rewind undo":
        project.succeeds(line)
    assert b"+2" in project.patch()

    assert not trace.exists()
    assert stats(folder / ".git") == before
    git(folder, "gc", "-q", "--prune=now")
    shutil.rmtree(folder / ".git" / "objects" / "pack")
    project.succeeds("/rewind --force")
    assert project.tree()["a"] == b"1\n"


def test_a_sparse_index_is_not_expanded_which_would_write_objects(folder, tmp_path):
    put(folder, {"in/f": b"1", "out/f": b"1"})
    for words in "add .", "commit -qm Second", "sparse-checkout set --sparse-index in":
        git(folder, *words.split())
    put(folder, {"in/f": b"staged"})
    git(folder, "add", "in/f")
    before = stats(folder / ".git")
    with repository.locked(tmp_path / "private", 60) as private:
        assert "in/f" in private.entries(private.take(str(folder), ())["tree"])
    assert stats(folder / ".git") == before


def test_variables_that_name_the_users_repository_are_not_followed(window, store, folder):
    env = {"GIT_DIR": f"{folder}/.git", "GIT_INDEX_FILE": f"{folder}/.git/index"}
    before = stats(folder / ".git")
    project = Project(window(env=env), store, folder)
    project.turn({"a": b"2\n"})
    assert project.changes() == {"a": ("modified", 1, 1)}
    assert stats(folder / ".git") == before


def test_what_either_snapshot_ignored_or_skipped_is_never_touched(project):
    big = b"x" * (LARGEST_FILE + 1)
    project.put({".gitignore": b".env\nbuild/\n*.log\n", ".env": b"key", "build/out": b"o"})
    project.put({"notes": b"mine", "shrinks": big, "grows": b"small", "logs/a.log": b"log"})
    project.put({"kept.log": b"tracked"})
    git(project.folder, "add", "--force", "kept.log")
    git(project.folder, "init", "-q", "nested")
    edits = {".env": b"new", "notes": b"edited", "shrinks": b"small", "grows": big, "nested/f": b""}
    recorded = {".gitignore": b"notes\n", "logs/new": b"", "kept.log": b"edited"}
    before = project.tree()

    project.turn(edits | recorded)

    assert project.changes().keys() == recorded.keys()
    for text in project.succeeds("/diff"), project.succeeds("/rewind --force"):
        assert "(above 10 MiB): `grows`, `shrinks`." in text
        assert "(a nested repository): `nested`." in text
    assert project.tree() == before | edits


def test_a_file_stays_ignored_from_the_turn_that_says_so(project):
    project.put({".env": b"key"})
    project.turn({".gitignore": b".env\n*.log\n"})
    project.turn({".gitignore": None, ".env": b"new", "made.log": b"by the turn"})
    assert "(ignored): `.env`" in project.succeeds("/rewind")
    assert (project.tree()[".env"], "made.log" in project.tree()) == (b"new", False)
    project.succeeds("/rewind undo")
    assert project.tree()["made.log"] == b"by the turn"


def test_a_folder_that_git_ignores_has_no_snapshots(window, store, folder):
    put(folder, {".gitignore": b"build/\n", "build/deep/f": b""})
    project = Project(window(), store, folder / "build" / "deep")
    project.turn({"f": b"2"})
    assert "git ignores the session's folder" in project.succeeds("/rewind")


def test_a_folder_below_the_top_is_recorded_alone_under_the_rules_from_above(window, store, folder):
    put(folder, {".gitignore": b"*.log\n", ".git/info/exclude": b"*.tmp\n", "sub/f": b"1\n"})
    project = Project(window(), store, folder / "sub")
    project.turn(lambda: put(folder, dict.fromkeys(["a", "sub/f", "sub/x.log", "sub/x.tmp"], b"2")))
    assert [*project.changes()] == ["f"]
    patch = project.patch()
    project.succeeds("/rewind")
    git(project.folder, "apply", input=patch)
    assert project.tree()["f"] == b"2"
    git(folder, "apply", "--reverse", input=patch)
    assert (tree(folder)["a"], project.tree()) == (
        b"2",
        {"f": b"1\n", "x.log": b"2", "x.tmp": b"2"},
    )


def test_a_store_inside_the_folder_is_left_out(start, folder):
    editor = start(adapter_command(store := folder / "sub" / "store"))
    editor.initialize()
    project = Project(editor, store, folder)
    project.turn({"a": b"2\n"})
    assert [*project.changes()] == ["a"]
    assert project.succeeds("/rewind").startswith("Restored `a`.\n\nThe prompt")


@pytest.mark.parametrize("why", ["not inside a git work tree", "turned off", "not installed"])
def test_with_no_snapshots_the_conversation_still_goes_back_and_the_user_hears_why(
    window, store, folder, why
):
    if why.endswith("tree"):
        shutil.rmtree(folder / ".git")
    env = {"PATH": f"{folder}/bin"} if why == "not installed" else {}
    project = Project(window(flags=["--no-snapshots"] * ("off" in why), env=env), store, folder)
    project.turn({"a": b"2\n"})

    assert not [event for event in project.session.events() if "snapshot" in event["type"]]
    assert project.session.notices() == []
    assert why in project.succeeds("/diff")
    assert why in project.succeeds("/rewind")
    assert project.tree()["a"] == b"2\n"
    assert project.cli.object("show", project.session.id)["messages"] == []
    assert not Path(store, "snapshots").exists()


def test_a_failing_snapshot_fails_no_turn_and_is_given_up(project):
    project.put({".git/index": b"damaged"})
    assert [project.turn() for _ in range(4)] == ["writtendone"] * 4
    first, last = project.session.notices()
    assert first.startswith("The folder could not be recorded")
    assert last.startswith("Snapshots are off")
    assert "git ls-files failed" in project.succeeds("/rewind")


def test_a_slow_git_is_stopped(folder, tmp_path, monkeypatch):
    put(tmp_path, {"bin/git": Executable(b"#!/bin/sh\nexec sleep 100\n")})
    monkeypatch.setenv("PATH", f"{tmp_path}/bin", prepend=":")
    with (
        pytest.raises(SnapshotError, match="too long"),
        repository.locked(tmp_path / "r", 0.2) as r,
    ):
        r.take(str(folder), ())


def test_a_folder_past_the_size_turns_snapshots_off_with_one_notice(project):
    for number in range(work_tree.MOST_BYTES // LARGEST_FILE + 1):
        with open(project.folder / f"sparse-{number}", "wb") as file:
            file.truncate(LARGEST_FILE)
    assert [project.turn() for _ in range(2)] == ["writtendone"] * 2
    [notice] = project.session.notices()
    assert f"more than {work_tree.MOST_BYTES // MIB} MiB" in notice


def test_too_many_files_are_refused(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(work_tree, "MOST_FILES", 1)
    with pytest.raises(work_tree.TooLarge), repository.locked(tmp_path / "r", 60) as private:
        private.take(str(folder), ())


def test_snapshots_are_private_and_go_with_the_last_session_that_needs_them(project):
    root, parent = Path(project.store, "snapshots"), project.session
    project.turn({"a": b"shared secret"})
    fork = project.editor.session(parent.call("session.fork")["sessionId"])
    project.turn({"a": b"later secret"})
    project.turn({"a": b"shared secret"})
    assert not [path for path in (root, *root.rglob("*")) if path.stat().st_mode & 0o077]
    assert b"later secret" in blobs(project.store)

    parent.call("session/delete")
    assert b"later secret" not in blobs(project.store)
    fork.call("session.rewind", turn=1)
    assert project.tree()["a"] == b"1\n"
    other = project.session = project.new_session()
    project.turn({"a": b"third"})
    project.cli("delete", fork.id)
    assert b"shared secret" not in blobs(project.store)
    assert other.call("session.diff")["files"][0]["newText"] == "third"
    project.cli("prune", "--older-than", "0")
    assert [*root.rglob("*")] == [root / "running"]


def test_an_imported_log_reaches_no_snapshot(project, tmp_path):
    project.turn({"a": b"2\n"})
    exported = project.cli("export", id := project.session.id).stdout.replace(id, "imported")
    project.cli("import", "-", input=exported.encode())
    project.session = project.editor.load("imported", cwd=str(project.folder))
    assert "stay with their machine" in project.cli("diff", "imported", status=1).stderr
    assert "stay with their machine" in project.succeeds("/rewind --force")
    assert project.tree()["a"] == b"2\n"


def test_with_postgres_snapshots_stay_on_their_machine(start, cluster, folder, tmp_path):
    url = cluster.fresh_url()
    here, there = (
        start(adapter_command(url), env={"XDG_DATA_HOME": str(tmp_path / name)}) for name in "ab"
    )
    here.initialize(), there.initialize()
    project = Project(here, url, folder)
    project.turn({"a": b"2\n"})
    assert (
        "stay with their machine" in there.session(project.session).error("session.diff")["message"]
    )
    project.succeeds("/rewind")
    assert project.tree()["a"] == b"1\n"
    assert tree(tmp_path / "a")
    project.session.call("session/delete")
    assert not tree(tmp_path / "a")
    assert not (tmp_path / "b").exists()
