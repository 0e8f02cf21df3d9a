"""`show`, and the transcript that the Markdown export shares."""

import sys
from argparse import Namespace
from itertools import chain

from acp_adapter.cli import labels
from acp_adapter.cli.cards import Cards
from acp_adapter.cli.lookup import opened
from acp_adapter.cli.plain import print_json
from acp_adapter.cli.screen import Screen
from acp_adapter.client import Node
from acp_adapter.session.event_log import EventLog
from acp_projections.transcript import Transcript
from acp_wire.codec import loads_trusted


def show(arguments: Namespace) -> int:
    with opened(arguments, arguments.id) as log:
        values = log.fold.values()
        if arguments.json:
            whole = {"sessionId": log.session_id, "lastSeq": log.last_seq, "projections": values}
            print_json({**whole, "messages": log.messages()})
            return 0
        nodes = transcript(log)
    cards = Cards(Screen(sys.stdout), arguments.full)
    cards.heading(log.info, values)
    for node in nodes:
        cards.node(node)
    cards.values(values)
    if line := labels.changes_line(values):
        cards.screen.block("", line, "bold")
    return 0


def transcript(log: EventLog) -> list[Node]:
    """The stream is read only where no settled event sums it up yet."""
    settled = log.work["settledSeq"]
    events = chain(log.events(0, settled, settled=True), log.events(settled + 1, log.last_seq))
    return Transcript(loads_trusted(event.encoded) for event in events).nodes
