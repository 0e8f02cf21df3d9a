"""Tab, in each real shell."""

import os
import shutil

import pytest

from tests.cli.command import sqlite_only
from tests.cli.terminal import terminal
from tests.support.editor import ADAPTER

SHELLS = {
    "bash": (["--norc"], 'eval "$(acp-adapter completion bash)"'),
    "zsh": (["-f"], 'autoload -U compinit; compinit -uD; eval "$(acp-adapter completion zsh)"'),
    "fish": (["--no-config"], "acp-adapter completion fish | source"),
}


@sqlite_only
@pytest.mark.parametrize("shell", SHELLS)
def test_shell_completes_subcommands_options_and_names_as_text(cli, shell, tmp_path):
    if not (shutil.which(shell) or os.environ.get("CI")):
        pytest.skip(f"{shell} is not installed")
    cli("run", "--name", "fix $(touch pwned)", "/rename Found it")
    flags, setup = SHELLS[shell]
    path = os.path.dirname(ADAPTER) + os.pathsep + os.environ["PATH"]
    env = {"HOME": str(tmp_path), "PATH": path, "ACP_ADAPTER_STORE": cli.store}
    with terminal([shell, *flags], tmp_path, env) as screen:
        screen.type(f"{setup}\racp-adapter expo\t--form\tmark\tfi\t\r")
        screen.shows("# Found it")
    assert not (tmp_path / "pwned").exists()
