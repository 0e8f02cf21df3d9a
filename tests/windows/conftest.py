"""These tests run in Windows CPython: `make test-windows`."""

from contextlib import ExitStack

import pytest

from acp_conformance.rig import CLIENT
from acp_conformance.server import Record, Server
from tests.windows.support import ADAPTER, AGENT, PATIENCE


def pytest_configure(config):
    config.addinivalue_line("markers", "short: part of the short run, which is for CI")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    monkeypatch.setenv("USERPROFILE", str(tmp_path / "home"))
    monkeypatch.setenv("APPDATA", str(tmp_path / "roaming"))
    monkeypatch.setenv("ACP_ADAPTER_STORE", str(tmp_path / "the st@re"))


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def window():
    """Opens a window on the test's store."""
    with ExitStack() as servers:

        def open_window(*options, agent=AGENT, flags=()):
            command = [*ADAPTER, *map(str, flags), *(["--", *agent, *options] if agent else [])]
            server = Server("A", command, PATIENCE, Record())
            servers.callback(server.kill)
            server.call("initialize", **CLIENT)
            return server

        yield open_window
