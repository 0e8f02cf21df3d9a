"""A session follows its folder, however the path is written and whatever becomes of it."""

import pytest

from tests.cli.command import AGENT
from tests.support.editor import PATIENCE


def listed(editor, **params):
    return [row["sessionId"] for row in editor.call("session/list", **params)["sessions"]]


def stored_in(local, folder, **params):
    session = local().new(cwd=str(folder), **params)
    session.prompt("say Quokka")
    session.editor.close()
    return session


@pytest.mark.parametrize("method", ["session/load", "session/resume"])
def test_a_session_moves_with_its_renamed_folder(local, cli, received, tmp_path, method):
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    session = stored_in(local, old)
    old.rename(new)
    local().load(session, method, cwd=str(new)).prompt("say Again")

    editor = local(agent=None)
    assert (listed(editor, cwd=str(new)), listed(editor, cwd=str(old))) == ([session.id], [])
    assert editor.call("session.search", query="quokka", cwd=str(new))["hits"]
    assert cli.object("list", "--cwd", new)["cwd"] == str(new)
    cli("run", "--session", session.id, "say More", *AGENT, "--record", received.path)
    assert received.params("session/new")[0]["cwd"] == str(new)


@pytest.mark.parametrize("written", ["project", "project/", "link", "other/../project"])
def test_every_path_of_a_folder_finds_its_sessions(local, cli, tmp_path, written):
    for name in ("project", "other"):
        (tmp_path / name).mkdir()
    (tmp_path / "link").symlink_to("project")
    session = stored_in(local, f"{tmp_path}/{written}")
    editor = local(agent=None)
    for asked in ("project", "project/", "link", "./project"):
        assert listed(editor, cwd=f"{tmp_path}/{asked}") == [session.id], asked
        assert editor.call("session.search", query="quokka", cwd=f"{tmp_path}/{asked}")["hits"]
    assert listed(editor, cwd=f"{tmp_path}/other") == []
    assert cli.object("list", "--cwd", "link")["sessionId"] == session.id


@pytest.mark.parametrize("fate", ["removed", "now a file"])
@pytest.mark.parametrize("flags", [(), ("--until", "true")], ids=["turn", "until"])
def test_run_names_a_folder_that_is_gone(local, cli, tmp_path, fate, flags):
    folder = tmp_path / "project"
    folder.mkdir()
    session = stored_in(local, folder)
    folder.rmdir()
    if fate == "now a file":
        folder.touch()
    with cli.running("run", "--session", session.id, *flags, "say More", *AGENT) as job:
        job.wait(PATIENCE)
    assert str(folder) in job.err


def test_a_row_has_the_further_folders_last_given(local, tmp_path):
    def further(editor):
        [row] = editor.call("session/list")["sessions"]
        return row.get("additionalDirectories", [])

    session = stored_in(local, tmp_path, additionalDirectories=["/docs", "/lib"])
    editor = local()
    assert further(editor) == ["/docs", "/lib"]
    editor.resume(session, additionalDirectories=["/docs"]).prompt("say Again")
    assert further(local(agent=None)) == ["/docs"]


@pytest.mark.parametrize("preset", [None, "allow-all"])
def test_an_empty_session_does_not_top_the_list(local, tmp_path, preset):
    conversation = stored_in(local, tmp_path)
    editor = local()
    empty = editor.new()
    if preset:  # Zed sets its saved options in each new thread
        empty.call("session/set_config_option", configId="permissions", value=preset)
    assert listed(editor)[0] == listed(editor, cwd=str(tmp_path))[0] == conversation.id
    empty.prompt("say Hello")
    assert listed(editor) == [empty.id, conversation.id]


def test_a_session_opened_in_another_project_says_so_and_stays(local, tmp_path):
    own, other = tmp_path / "own", tmp_path / "other"
    own.mkdir()
    other.mkdir()
    session = local().load(stored_in(local, own), cwd=str(other))
    [notice] = session.editor.wait_until(session.notices)
    assert str(own) in notice
    assert str(other) in notice
    assert listed(session.editor, cwd=str(own)) == [session.id]
