"""`show`, and the transcript that the Markdown export shares."""

import sys
from argparse import Namespace
from itertools import chain

from acp_adapter.cli.cards import Cards
from acp_adapter.cli.lookup import find, open_sessions, opened
from acp_adapter.cli.plain import print_json
from acp_adapter.cli.screen import Screen
from acp_adapter.client import Node
from acp_adapter.client.flow import Flow
from acp_adapter.session.session import Session
from acp_wire.codec import loads_trusted


def show(arguments: Namespace) -> int:
    with (
        open_sessions(arguments) as sessions,
        opened(sessions, find(sessions.store, arguments.id)) as session,
    ):
        values = session.fold.values()
        if arguments.json:
            whole = {"sessionId": session.id, "lastSeq": session.last_seq, "projections": values}
            print_json({**whole, "messages": session.messages()})
            return 0
        nodes = transcript(session)
    cards = Cards(Screen(sys.stdout), arguments.full)
    cards.heading(session.info, values)
    for node in nodes:
        cards.node(node)
    cards.values(values)
    return 0


def transcript(session: Session) -> list[Node]:
    """The stream is read only where no settled event sums it up yet."""
    settled = session.work["settledSeq"]
    events = chain(
        session.events(0, settled, settled=True), session.events(settled + 1, session.last_seq)
    )
    return Flow(loads_trusted(event.encoded) for event in events).nodes
