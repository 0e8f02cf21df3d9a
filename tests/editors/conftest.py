import json
import shutil
import tempfile
import warnings
from pathlib import Path

import pytest

from tests.editors import sample
from tests.editors.desktop import desktop_in
from tests.editors.install import BIN, CACHE, ZED
from tests.editors.zed import Zed
from tests.real import network


def pytest_addoption(parser):
    parser.addoption("--reopens", type=int, default=1, help="how often a thread is reopened")
    parser.addoption("--screenshots", type=Path, default=CACHE / "screenshots", help="the folder")


def pytest_generate_tests(metafunc):
    if "attempt" in metafunc.fixturenames:
        metafunc.parametrize("attempt", range(1, metafunc.config.getoption("reopens") + 1))


def pytest_terminal_summary(terminalreporter, config):
    folder = config.getoption("screenshots")
    terminalreporter.write_line(f"The screenshots, Zed's log and its messages are in {folder}")


@pytest.fixture(scope="session")
def desktop():
    if not ZED.exists():
        pytest.fail("Zed is not installed. Run `make test-editors`.", pytrace=False)
    if not network.isolate():
        warnings.warn(
            "No network namespace (it takes root on Linux): Zed is not kept on loopback.",
            stacklevel=1,
        )
    # Only their owner can enter pytest's own folders.
    with tempfile.TemporaryDirectory(prefix="zed-") as root, desktop_in(Path(root)) as desktop:
        yield desktop


@pytest.fixture(scope="session")
def zed(desktop, pytestconfig):
    """One Zed serves all tests, as it is slow to start."""
    output = pytestconfig.getoption("screenshots")
    output.mkdir(parents=True, exist_ok=True)
    for stale in output.glob("failed-*.png"):
        stale.unlink()
    (output / "zed.log").write_text("")
    project, program = desktop.root / "orchard", desktop.root / "scripts.sed"
    desktop.write(project / "harvest.py", sample.SOURCE)
    desktop.write(program, sample.sed_program())
    agent = desktop.root / "agent.sh"
    options = f"--plan none --can load,resume --state {desktop.root}/agent"
    desktop.write(agent, f"sed -u -f {program} | {BIN}/acp-scripted-agent {options}")
    zed = Zed(desktop, project, [f"{BIN}/acp-adapter", "--", "sh", str(agent)], output)
    try:
        zed.start()
        zed.new_thread()  # opens the agent panel, which Zed then restores at each start
        yield zed
    finally:
        zed.stop()
        shutil.rmtree(output / "wire", ignore_errors=True)
        shutil.copytree(desktop.root / "wire", output / "wire")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except BaseException:
        item.funcargs["zed"].screenshot(f"failed-{item.name}")
        raise


@pytest.fixture
def adapter(desktop, zed):
    """Runs a subcommand on Zed's store, and gives the objects that it prints."""

    def run(subcommand, *arguments, cwd=zed.project):
        output = desktop.run("acp-adapter", subcommand, "--json", *arguments, cwd=cwd)
        return [json.loads(line) for line in output.splitlines()]

    return run
