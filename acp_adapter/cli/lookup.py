"""The store that the arguments name, and a session in it by the start of its id."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout

from acp_adapter.cli.plain import Failure, one_line
from acp_adapter.plugin.loader import load_plugins
from acp_adapter.plugin.registrations import Registrations
from acp_adapter.session.event_log import EventLog
from acp_adapter.session.lifecycle import open_log
from acp_adapter.store import open_store
from acp_adapter.store.base import Store
from acp_adapter.store.errors import NoSuchSession, reading_log
from acp_adapter.store.records import SessionInfo

_MATCHES_NAMED = 5


def required_plugins(arguments: Namespace) -> Registrations:
    """A script may count on one that it names, to refuse requests for instance."""
    with redirect_stdout(sys.stderr):  # what a plugin prints must not land in an export
        plugins = load_plugins(arguments.plugins, arguments.config.values)
    if plugins.problems.keys() & set(arguments.plugins):
        raise Failure("Nothing was done. --plugin takes a .py file or an installed module's name.")
    return plugins


@contextmanager
def store_and_plugins(
    arguments: Namespace, *, create: bool = False
) -> Iterator[tuple[Store, Registrations]]:
    plugins = required_plugins(arguments)
    with closing(open_store(arguments.store, create=create)) as store:
        yield store, plugins


@contextmanager
def opened(arguments: Namespace, id: str) -> Iterator[EventLog]:
    """The log, folded and repaired. Raises `DamagedLog`, also for what the block reads."""
    with store_and_plugins(arguments) as (store, plugins):
        info = find(store, id)
        with reading_log(info.id):
            yield open_log(store, info, plugins)


def find(store: Store, prefix: str) -> SessionInfo:
    """A whole id wins, even if it is the start of another."""
    matches = store.with_prefix(prefix, _MATCHES_NAMED + 1)
    if not matches:
        raise NoSuchSession(prefix)
    if len(matches) == 1 or matches[0].id == prefix:
        return matches[0]
    named = [f"  {m.id}  {one_line(m.title or '')}".rstrip() for m in matches[:_MATCHES_NAMED]]
    more = ["  …"] if len(matches) > _MATCHES_NAMED else []
    problem = f"Several sessions start with {prefix!r}. Give more of the id:"
    raise Failure("\n".join([problem, *named, *more]))
