import pytest

from tests.cli.command import Command
from tests.reliability.processes import assert_none_left_in
from tests.reliability.puppet import Stage
from tests.support.editor import adapter_command


@pytest.fixture(autouse=True)
def no_process_outlives_the_test(tmp_path):
    yield
    assert_none_left_in(tmp_path)


@pytest.fixture
def directory(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def local(start, directory):
    """As `window`, on SQLite alone. `under` is a command that runs the adapter."""

    def open_window(
        *options, agent=(), under=(), flags=(), capabilities=None, initialize=True, **how
    ):
        editor = start([*under, *adapter_command(directory, options, agent, flags)], **how)
        if initialize:
            editor.initialize(capabilities)
        return editor

    return open_window


@pytest.fixture
def cli(directory, tmp_path):
    """The subcommands, on the store of `local`."""
    return Command(directory, tmp_path)


@pytest.fixture
def stage():
    with Stage() as made:
        yield made


@pytest.fixture
def staged(stage, local):
    """A new session, and the agent behind it, whose every line the test writes."""
    session = local(agent=stage.command).new()
    return session, stage.agent
