import os
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack, nullcontext

import pytest
from hypothesis import HealthCheck, settings

from tests.support.editor import Editor, adapter_command
from tests.support.fork_server import ForkServer
from tests.support.postgres import MISSING, Cluster
from tests.support.received import Received

MEMORY = "/dev/shm"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Under `nohup` or in a shell's background these are ignored, and each child would inherit that.
for number in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_addoption(parser):
    add = parser.addoption
    add("--cold", action="store_true", help="execute every process, with no fork server")
    add("--in-memory", action="store_true", help=f"put scratch files in {MEMORY}, if it has room")


def pytest_configure(config):
    if config.getoption("in_memory") and _has_room(MEMORY):
        os.environ["TMPDIR"] = tempfile.tempdir = MEMORY


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """A test that waits out a grace period leaves its core to another."""
    return os.cpu_count() + 2


def _has_room(folder):
    """A container's is often small, and may refuse to run the scripts that tests write."""
    if not os.access(folder, os.W_OK) or os.statvfs(folder).f_flag & os.ST_NOEXEC:
        return False
    return shutil.disk_usage(folder).free > 4 * 2**30


@pytest.fixture(scope="session")
def fork_server():
    with ForkServer.running() as server:
        yield server


@pytest.fixture(autouse=True)
def warm_starts(request):
    cold = request.config.getoption("cold") or request.node.get_closest_marker("cold")
    can_fork = sys.platform == "linux" and not cold
    with request.getfixturevalue("fork_server").forking() if can_fork else nullcontext():
        yield


@pytest.fixture(scope="session", autouse=True)
def scratch_state(tmp_path_factory):
    """The adapter notes this machine's names in the user's state directory, and reads a config."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.delenv("ACP_ADAPTER_CONFIG", raising=False)
        yield


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def cluster():
    with Cluster.find() or pytest.skip(MISSING) as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    """The value for `--store`. A test that uses it runs on both databases."""
    if request.param == "sqlite":
        return str(tmp_path / "store")
    return request.getfixturevalue("cluster").fresh_url()


@pytest.fixture
def start(tmp_path):
    """Starts an editor in front of any command, and stops it after the test."""
    with ExitStack() as editors:
        yield lambda command, **how: editors.enter_context(Editor(command, tmp_path, **how))


@pytest.fixture
def window(start, store):
    """Opens a window on the test's store. The arguments are the scripted agent's options.

    `agent` is another agent command, or None for no agent. `flags` are the adapter's.
    """

    def open_window(*options, agent=(), flags=(), capabilities=None, initialize=True, **how):
        editor = start(adapter_command(store, options, agent, flags), **how)
        if initialize:
            editor.initialize(capabilities)
        return editor

    return open_window


@pytest.fixture
def received(tmp_path):
    """What scripted agents started with `--record received.path` were sent."""
    return Received(tmp_path / "received.jsonl")
