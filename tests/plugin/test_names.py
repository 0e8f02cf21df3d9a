"""A new built-in never takes a name that is in use."""

import pytest

from acp_adapter.plugin import Host, last_value
from acp_adapter.plugin.registrations import Registrations, check_plugin_event_type
from acp_adapter.server.catalog import Catalog
from acp_projections import DuplicateKeyError
from tests.support.editor import text_block


async def ours(*_): ...


async def theirs(*_): ...


def register(host, handler):
    host.projections.register(last_value("sum", int, "x/sum", handler))
    host.commands.register("sum", "", handler)
    host.methods.register("session.sum", handler)
    host.editor.option("sum", "sum", handler, handler)
    host.editor.present("sum", handler)


def names_of(registered, handler):
    return [
        *(c.name for c in registered.commands if c.handler is handler),
        *(m.name for m in registered.methods if m.handler is handler),
        *(name for o in registered.options if o.choose is handler for name in (o.id, o.key)),
        *(p.key for p in registered.presenters if p.show is handler),
    ]


NAMES = ["sum", "session.sum", "sum", "sum", "sum"]


@pytest.mark.parametrize("plugin_is_first", [False, True])
def test_a_plugin_keeps_its_names_and_gives_them_back(plugin_is_first):
    registered = Registrations()
    new, plugin = Host(registered).yielding(), Host(registered)
    for host, handler in [(new, ours), (plugin, theirs)][:: -1 if plugin_is_first else 1]:
        register(host, handler)
    assert names_of(registered, theirs) == NAMES
    assert names_of(registered, ours) == [f"adapter-{name}" for name in NAMES]
    assert sorted(registered.units.served_keys()) == [new.projections.key("sum"), "sum"]
    with pytest.raises(DuplicateKeyError):
        register(Host(registered), theirs)
    plugin.dispose()
    assert (names_of(registered, ours), registered.units.served_keys()) == (NAMES, ["sum"])


def test_a_plugins_cached_state_is_not_taken_for_the_built_ins():
    registered, unit = Registrations(), last_value("sum", int, "x/sum", int)
    Host(registered).yielding().projections.register(unit)
    assert [u.state_version != unit.state_version for u in registered.units if u.served] == [True]


@pytest.mark.parametrize(
    ("agents", "offered"),
    [([], "sum"), (["Sum"], "adapter-sum"), (["sum", "adapter-sum"], "adapter-adapter-sum")],
)
def test_an_agent_keeps_its_commands(agents, offered):
    registered = Registrations()
    register(Host(registered).yielding(), ours)
    catalog = Catalog(registered.commands, [{"name": name} for name in agents])
    assert [command["name"] for command in catalog.offered()] == [offered, *agents]
    assert catalog.match([text_block(f"/{offered}")]).command.handler is ours


def test_new_event_types_have_a_place_that_no_older_plugin_could_use():
    check_plugin_event_type("adapter/rewind/done")
    with pytest.raises(ValueError, match="only the adapter"):
        check_plugin_event_type("adapter/notice")
