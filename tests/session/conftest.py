from contextlib import ExitStack, closing

import pytest

from acp_adapter.plugin.loader import load_plugins
from acp_adapter.session.event_log import EventLog
from acp_adapter.session.recorder import new_id
from acp_adapter.store import open_store


class Process:
    """The store and the plugins, as one more adapter would have them."""

    def __init__(self, store, throttle):
        self.store, self.plugins, self.throttle = store, load_plugins(), throttle

    def create(self):
        return self.store.create(new_id(), "/", 0).id

    def open(self, id, throttle=None):
        """Cold, and with no repair."""
        return EventLog(self.store, self.store.info(id), self.plugins, throttle or self.throttle)


@pytest.fixture
def process(store):
    with ExitStack() as stack:
        yield lambda throttle=None: Process(
            stack.enter_context(closing(open_store(store))), throttle
        )
