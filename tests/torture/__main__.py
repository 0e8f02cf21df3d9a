"""Kill adapters and agents in mid-work, audit the store, and print the result as a table."""

import argparse
import os
import platform
import shutil
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tests.support.fork_server import ForkServer
from tests.support.postgres import MISSING, Cluster
from tests.torture.run import Run


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.torture", description=__doc__)
    parser.add_argument("--kills", type=int, default=3000)
    parser.add_argument("--minutes", type=float, default="inf", help="end early after this time")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--store", choices=["sqlite", "postgres"], default="sqlite")
    given = parser.parse_args()
    with ExitStack() as stack:
        cluster = given.store == "postgres" and (Cluster.find() or sys.exit(MISSING))
        directory = Path(tempfile.mkdtemp(prefix="acp-torture-"))
        print(f"Working in {directory}, which is kept if the run fails.", file=sys.stderr)
        if cluster:
            new_store = stack.enter_context(cluster).fresh_url
        else:
            new_store = partial(tempfile.mkdtemp, prefix="store-", dir=directory)
        if sys.platform == "linux":
            stack.enter_context(stack.enter_context(ForkServer.running()).forking())
        run = Run(new_store, directory, given.kills, given.seed)
        problems = run.perform(60 * given.minutes)
    print(f"| Seed {given.seed} | {given.store} |\n|---|---|")
    for name, value in rows(run):
        print(f"| {name} | {value} |")
    for problem in problems:
        print(problem, file=sys.stderr)
    if not problems:
        shutil.rmtree(directory)
    return 1 if problems else 0


def rows(run):
    def kills(*names):
        return " / ".join(f"{sum(n for k, n in run.kills.items() if x in k):,}" for x in names)

    def closed(work):
        return f"{len(work):,} / {list(work.values()).count(False):,}"

    return [
        ("Kills: adapters / agents", kills("adapter", "agent")),
        ("Kills during a prompt / command / other call", kills("prompt", "command", "other")),
        ("Kills while a session was opened", kills("opening")),
        ("Kills during a fork / delete / pause", kills("fork", "delete", "rest")),
        (
            "Upgrades from format 1 / kills during one",
            f"{run.totals['upgrades']} / {kills('upgrade')}",
        ),
        (
            "Sessions / events, copies included",
            f"{run.totals['sessions']:,} / {run.totals['events']:,}",
        ),
        ("Turns / closed by repair", closed(run.turns)),
        ("Commands / closed by repair", closed(run.commands)),
        ("Messages to clients, checked against the log", f"{run.ledger.messages:,}"),
        ("Faults, `verify` and leftover processes included", len(run.ledger.problems)),
        ("Time", f"{run.totals['seconds']} s on {os.cpu_count()} cores, {platform.system()}"),
    ]


if __name__ == "__main__":
    sys.exit(main())
