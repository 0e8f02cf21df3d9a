import pytest

from tests.rewind.project import Project, git, put


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / "store")


@pytest.fixture
def folder(tmp_path):
    git(tmp_path, "init", "-q", "project")
    put(folder := tmp_path / "project", {"a": b"1\n", "b": b"1\n"})
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "First")
    return folder


@pytest.fixture
def project(window, store, folder, received):
    return Project(window("--record", received.path), store, folder)
