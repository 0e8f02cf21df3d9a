import warnings
from pathlib import Path

import pytest

from tests.real import install, network
from tests.real.agents import AGENTS
from tests.real.rig import rig_in


def pytest_addoption(parser):
    parser.addoption(
        "--agents", type=install.agent_names, default="", help="such as claude,pi; default: all"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(agents): those it runs, besides its `agent`")


def pytest_collection_modifyitems(config, items):
    chosen = set(config.getoption("agents"))
    kept, dropped = [], []
    for item in items:
        is_ours = item.path.parent == Path(__file__).parent and hasattr(item, "callspec")
        agent = item.callspec.params.get("agent") if is_ours else None
        needed = [agent, *(each for m in item.iter_markers("needs") for each in m.kwargs["agents"])]
        (kept if {each.name for each in needed if each} <= chosen else dropped).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


def pytest_make_parametrize_id(val, argname):
    return val.name if argname == "agent" else None


@pytest.fixture(scope="session", autouse=True)
def _offline_with_real_agents(pytestconfig):
    if missing := install.missing(pytestconfig.getoption("agents")):
        names = ", ".join(packages.name for packages in missing)
        pytest.fail(f"Not installed: {names}. Run `make test-real`.", pytrace=False)
    if not network.isolate():
        warnings.warn(
            "No network namespace (it takes root on Linux): only their settings keep the agents "
            "on loopback.",
            stacklevel=1,
        )


@pytest.fixture(params=AGENTS)
def agent(request):
    return request.param


@pytest.fixture
def rig(tmp_path):
    with rig_in(tmp_path) as rig:
        yield rig
