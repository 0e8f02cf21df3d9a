"""`diff`."""

import sys
from argparse import Namespace

from acp_adapter.cli.lookup import opened
from acp_adapter.cli.plain import Failure, complain, inert
from acp_adapter.domains.rewind.diff import subject_of
from acp_adapter.domains.rewind.git import SnapshotError
from acp_adapter.domains.rewind.restore import reasons
from acp_adapter.domains.rewind.snapshots import Snapshots
from acp_adapter.domains.rewind.state import AFTER
from acp_adapter.session.rewind import events_of_types


def diff(arguments: Namespace) -> int:
    try:
        with opened(arguments, arguments.id) as log:
            events = events_of_types(log, frozenset([AFTER.name]))
        subject = subject_of(Snapshots(arguments.snapshots), log, events, arguments.turn)
        patch, skipped = subject.patch(), subject.skipped()
    except SnapshotError as error:
        raise Failure(str(error)) from error
    if sys.stdout.isatty():
        sys.stdout.write(inert(patch.decode(errors="replace")))
    else:
        sys.stdout.buffer.write(patch)
    for line in reasons("Not recorded", skipped):
        complain(line)
    return 0
