"""The session, the folder and the agent that `run` and `chat` work with."""

import os
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing, suppress
from typing import NamedTuple

from acp_adapter.cli import manual
from acp_adapter.cli.lookup import find, opened
from acp_adapter.cli.plain import Failure, WrongCall, one_line
from acp_adapter.config import ConfigError
from acp_adapter.session.event_log import now_ms
from acp_adapter.session.recorder import new_id
from acp_adapter.store import open_store
from acp_adapter.store.base import Store
from acp_adapter.store.database import WHOLE_STORE
from acp_adapter.store.folders import folder_of
from acp_adapter.store.records import SessionInfo
from acp_projections.choices import SELECTED


class Target(NamedTuple):
    session_id: str | None
    """None for a session that is still to be made."""
    cwd: str


def find_target(arguments: Namespace, warn: Callable[[str], None]) -> Target:
    cwd = os.path.abspath(arguments.cwd or ".")
    if not os.path.isdir(cwd):
        raise WrongCall(f"--cwd: {one_line(cwd)} is not a folder.")
    if not (arguments.session or arguments.name or arguments.newest):
        return Target(None, cwd)
    with closing(open_store(arguments.store, create=bool(arguments.name))) as store:
        if arguments.name:
            return Target(_named(store, arguments.name, cwd).id, cwd)
        if arguments.newest:
            if newest := store.listed(1, cwd, None, folder_of(cwd)):
                return Target(newest[0].id, cwd)
            raise Failure(f"There is no session to continue in {one_line(cwd)}.")
        info = find(store, arguments.session)
        if arguments.cwd:
            store.move(info.key, cwd, info.additional_directories, folder_of(cwd))
            if info.name and find(store, info.id).name is None:
                warn("That folder has a session of the same name, so this one has lost its own.")
        elif os.path.isdir(info.cwd):
            cwd = info.cwd
        else:
            warn(f"The folder {one_line(info.cwd)} is gone, so work moves here.")
        return Target(info.id, cwd)


def take_sessions_agent(arguments: Namespace, session_id: str | None) -> None:
    """Its choice replaces the default, so that `initialize` tells what that very agent takes."""
    if session_id and not arguments.is_forced:
        with opened(arguments, session_id) as log, suppress(ConfigError):  # its entry may be gone
            if chosen := log.state(SELECTED.key):
                arguments.entry = arguments.config.entry(chosen)
                arguments.agent = list(arguments.entry.command)
    if arguments.needs_agent and not arguments.agent:
        raise WrongCall(manual.NO_AGENT)


def _named(store: Store, name: str, cwd: str) -> SessionInfo:
    """Found or made in one transaction, so that racing runs get the same session."""
    folder = folder_of(cwd)
    with store.transaction(WHOLE_STORE):
        if (info := store.named(name, cwd, folder)) is None:
            info = store.create(new_id(), cwd, now_ms(), folder=folder)
            store.set_name(info.key, name)
    return info
