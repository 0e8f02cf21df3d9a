"""A rewind never costs anyone's work."""

import os

import pytest

from tests.rewind.project import Link, Project, git, put, tree

DIES = """
import os, signal
from acp_adapter.domains.rewind import files, restore

def setup(host):
    owner, name, calls = {point}
    real, made = getattr(owner, name), []

    def dying(*arguments, **keywords):
        made.append(1)
        if len(made) == calls:
            {fault}
        return real(*arguments, **keywords)

    setattr(owner, name, dying)
"""
KILL = "os.kill(os.getpid(), signal.SIGKILL)"
EDITS = {"a": b"2\n", "b": None, "new/c": b"2\n"}


def test_a_file_that_was_changed_since_stops_all_unless_forced_and_undo_brings_it_back(project):
    project.turn(EDITS)
    project.put({"a": b"mine\n", "other": b"mine\n"})
    mine, untouched = project.tree(), (project.folder / "other").stat()

    assert "has changed `a`." in project.refuses("/rewind")
    error = project.session.error("session.rewind", turn=1)
    assert (error["code"], "`a`" in error["message"]) == (409, True)
    project.session.call("session.rewind", turn=1, force=True)
    assert project.tree() == {"a": b"1\n", "b": b"1\n", "other": b"mine\n"}
    assert (project.folder / "other").stat().st_ctime_ns == untouched.st_ctime_ns

    project.put({"b": b"newer\n"})
    assert "has changed `b`." in project.refuses("/rewind undo")
    project.put({"b": b"1\n"})
    project.succeeds("/rewind undo")
    assert project.tree() == mine


def test_an_edit_that_keeps_size_and_time_is_noticed(project):
    def edit(content):
        (project.folder / "a").write_bytes(content)
        os.utime(project.folder / "a", (1, 1))

    project.turn(lambda: edit(b"2\n"))
    edit(b"3\n")
    assert "`a`" in project.refuses("/rewind")


def test_an_edit_between_two_dropped_turns_stops_it(project):
    project.turn({"a": b"2\n"})
    project.put({"a": b"mine\n", "b": b"mine\n"})
    project.turn({"a": b"3\n"})
    assert "has changed `a`." in project.refuses("/rewind 1")
    project.succeeds("/rewind 2")
    assert project.tree() == {"a": b"mine\n", "b": b"mine\n"}


def test_a_moved_head_stops_it(project):
    project.turn({"a": b"2\n"})
    git(project.folder, "commit", "-qam", "Second")
    assert "HEAD has moved" in project.refuses("/rewind")
    project.succeeds("/rewind --force")
    git(project.folder, "commit", "-qam", "Third")
    assert "HEAD has moved" in project.refuses("/rewind undo")


@pytest.mark.parametrize("below", ["", "sub"])
def test_another_sessions_turn_in_the_folder_stops_it(project, window, below):
    project.put({"sub/f": b""})
    other = Project(window(), project.store, project.folder / below)
    project.turn({"a": b"2\n"})
    other.turn()
    request = other.session.hold_turn()
    assert "Another session is running a turn" in project.refuses("/rewind")
    project.turn({"sub/f": b"2\n"})
    other.session.cancel()
    other.editor.result(request)

    for side in project, other:
        assert "Another session ran a turn here during turn 2" in side.refuses("/rewind")
    project.succeeds("/rewind --force")
    project.succeeds("/rewind")
    assert project.tree() == {"a": b"1\n", "b": b"1\n", "sub/f": b""}


@pytest.mark.parametrize("by", ["turn", "user"])
def test_nothing_is_written_through_a_link(project, tmp_path, by):
    put(outside := tmp_path / "outside", theirs := {"f": b"2\n", "new": b"2\n", "hard": b"2\n"})
    project.put({"sub/f": b"1\n", "sub/gone": b"1\n"})
    before, links = project.tree(), {"sub": Link(str(outside)), "a": Link(f"{outside}/f")}
    edits = {"sub/f": b"2\n", "sub/new": b"2\n", "sub/gone": None, "a": b"2\n", "b": b"2\n"}
    project.turn(edits | links if by == "turn" else edits)
    project.put(links | {"b": None})
    os.link(outside / "hard", project.folder / "b")

    if by == "user":
        assert "`sub/f`" in project.refuses("/rewind")
    text = project.succeeds("/rewind --force")

    assert tree(outside) == theirs
    if by == "user":
        assert "(something else is in its way): `sub/f`, `sub/gone`." in text
        before = {"a": b"1\n", "b": b"1\n", "sub": links["sub"]}
    assert project.tree() == before


def test_an_ignored_file_in_the_way_stays(project):
    project.put({".gitignore": b"*.log\n"})
    project.turn({"a/new": b"", "a/x.log": b"log"})
    assert "`a`" in project.refuses("/rewind")
    project.succeeds("/rewind --force")
    assert project.tree() == {".gitignore": b"*.log\n", "a/x.log": b"log", "b": b"1\n"}


def test_directories_go_only_if_the_turn_made_them(project):
    (project.folder / "was" / "empty").mkdir(parents=True)
    project.turn({"was/empty/f": b"", "made/deep/f": b""})
    project.succeeds("/rewind")
    assert (project.folder / "was" / "empty").is_dir()
    assert not (project.folder / "made").exists()


def faulty(window, store, folder, point, fault):
    (plugin := folder.with_name("dies.py")).write_text(DIES.format(point=point, fault=fault))
    return Project(window(flags=["--plugin", plugin]), store, folder)


@pytest.mark.parametrize(
    ("point", "is_done"),
    [
        ("files.Files, '_replace', 2", False),
        ("os, 'rename', 2", False),
        ("restore, 'settle', 1", True),
    ],
)
def test_after_a_kill_the_next_open_leaves_all_of_a_rewind_or_none(
    window, store, folder, point, is_done
):
    project = faulty(window, store, folder, point, KILL)
    before = project.tree()
    project.turn(EDITS)
    after = project.tree()
    project.session.start_prompt("/rewind")
    assert project.editor.process.wait() < 0
    assert is_done or project.tree() not in (before, after)

    project = Project(window(), store, folder, project.session)

    assert project.tree() == (before if is_done else after)
    assert len(project.session.logged("turn/rewind")) == is_done
    project.succeeds("/rewind undo" if is_done else "/rewind")
    assert project.tree() == (after if is_done else before)


@pytest.mark.parametrize(
    ("point", "fault", "reason", "left"),
    [
        ("os, 'rename', 2", "raise OSError(28, 'No space')", "cannot be written: No space", {}),
        ("files.Files, '_replace', 3", "open('project/b', 'w').close()", "just now", {"b": b""}),
    ],
)
def test_a_rewind_that_cannot_finish_is_taken_back(
    window, store, folder, point, fault, reason, left
):
    project = faulty(window, store, folder, point, fault)
    project.turn(EDITS)
    after = project.tree()
    assert reason in project.session.command("/rewind")["text"]
    assert (project.tree(), project.session.logged("turn/rewind")) == (after | left, [])


def test_a_turn_that_a_kill_cut_off_is_rewound_only_by_force(project, window):
    project.session.hold_turn()
    project.put({"a": b"2\n"})
    project.editor.kill()
    project = Project(window(), project.store, project.folder, project.session)
    assert [*project.changes()] == ["a"]
    assert "not recorded at its end, so someone else may have changed `a`" in project.refuses(
        "/rewind"
    )
    project.succeeds("/rewind --force")
    assert project.tree()["a"] == b"1\n"


def test_a_session_that_has_moved_restores_nothing_in_its_new_folder(project, window):
    project.turn({"a": b"2\n"})
    project.editor.close()
    moved = project.folder.rename(project.folder.with_name("moved"))
    project = Project(window(), project.store, moved, project.session)
    assert "another folder" in project.succeeds("/rewind --force")
    assert project.tree()["a"] == b"2\n"
