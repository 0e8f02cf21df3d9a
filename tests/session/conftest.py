from contextlib import ExitStack, closing

import pytest

from acp_adapter.plugin.loader import load_plugins
from acp_adapter.session.sessions import Sessions


@pytest.fixture
def process(store):
    """Opens the store as one more adapter process would."""
    with ExitStack() as stack:
        yield lambda throttle=None: stack.enter_context(
            closing(Sessions(store, load_plugins(), throttle))
        )
