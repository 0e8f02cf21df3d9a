from contextlib import ExitStack

import pytest

from tests.support.editor import adapter_command
from tests.support.official import violations_of
from tests.support.versioned import VersionedEditor


@pytest.fixture
def window(tmp_path, received):
    """Opens an editor of one version, in front of a scripted agent of `1`, `2` or `both`."""

    def open_window(version, agent, *options, capabilities=None):
        options = ["--protocol", agent, "--record", received.path, *options]
        command = adapter_command(tmp_path / "store", options)
        editor = editors.enter_context(VersionedEditor(command, tmp_path, version))
        editor.initialize(capabilities)
        return editor

    with ExitStack() as editors:
        yield open_window
    for version, message in received.versioned():
        if "method" in message:
            assert violations_of(message, message["method"], version) == []
