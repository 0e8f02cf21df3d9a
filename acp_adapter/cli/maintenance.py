"""`verify` and `delete`."""

from argparse import Namespace

from acp_adapter.archive.verify import problems_of
from acp_adapter.cli.lookup import find, store_and_plugins
from acp_adapter.cli.plain import Failure, complain, counted, one_line
from acp_adapter.session import lifecycle
from acp_adapter.store.base import Store
from acp_adapter.store.errors import DamagedLog, StoreError


def verify(arguments: Namespace) -> int:
    logs = events = 0
    with store_and_plugins(arguments) as (store, plugins):
        problems = _report("The database", _damage(store))
        for info in store.every_session():
            found = problems_of(store, info, plugins.units)
            problems += _report(f"Session {info.id}", found)
            logs += 1
            events += 0 if found else store.last_seq(info.key) + 1
    if problems:
        raise Failure(f"The store is damaged: {counted(problems, 'problem')}.")
    print(f"No damage in {counted(logs, 'session')} with {counted(events, 'event')}.")
    if not logs:
        complain("The store is empty. If it should not be, check --store and $ACP_ADAPTER_STORE.")
    return 0


def delete(arguments: Namespace) -> int:
    with store_and_plugins(arguments) as (store, plugins):
        info = find(store, arguments.id)
        try:
            lifecycle.delete(lifecycle.open_log(store, info, plugins))
        except DamagedLog:  # no turn can be running in it
            store.delete(info.key)
    print(one_line(f"Deleted {info.id} {info.title or ''}"))
    return 0


def _damage(store: Store) -> list[str]:
    try:
        return store.damage()
    except StoreError as error:
        return [f"it fails its own integrity check. {error.message}"]


def _report(subject: str, problems: list[str]) -> int:
    for problem in problems:
        print(one_line(f"{subject}: {problem}"))
    return len(problems)
