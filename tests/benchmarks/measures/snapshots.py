"""What snapshots cost in a big work tree, in time and on the disk."""

import random
import subprocess
import time
from functools import partial
from itertools import cycle

from acp_adapter.domains.rewind.repository import locked
from tests.benchmarks.program import read_until, require
from tests.benchmarks.results import Figure, Target, figures

_STATUS, _CHANGED, _UNCHANGED = (
    "git status",
    "A snapshot, one file changed",
    "A snapshot, no change",
)
_FILES_A_DIRECTORY, _PATIENCE = 100, 600


def snapshots(bench):
    count, folder = bench.size(20_000), bench.home / "work-tree"
    files = cycle(_work_tree(folder, count))

    def take():
        with locked(bench.home / "private", _PATIENCE) as repository:
            repository.take(str(folder), ())

    def timed(case):
        work, edits = case
        if edits:
            _edit(next(files))
        started = time.monotonic()
        work()
        return 1000 * (time.monotonic() - started)

    measure = f"Time in a work tree of {count:,} files"
    yield Figure(measure, "The first snapshot", "ms", [timed((take, False))])
    status = partial(_git, folder, "status")
    cases = {_STATUS: (status, True), _CHANGED: (take, True), _UNCHANGED: (take, False)}
    samples = bench.interleave(21, cases, lambda case: (take(), timed(case))[1])
    times = figures(measure, "ms", samples)
    yield from times.values()
    ratio = max(times[case].median for case in (_CHANGED, _UNCHANGED)) / times[_STATUS].median
    yield Target(f"A snapshot of {count:,} files, against `git status`", ratio, 2)

    turns = bench.size(100)
    grown = _growth(bench, folder, files, turns) / 1e6
    measure = f"Disk space for the snapshots of {turns} turns that each change one file"
    yield Figure(measure, "acp-adapter", "MB", [grown])
    yield Target(measure, grown, 5, " MB")


def _work_tree(folder, count):
    """Gives its files, shuffled."""
    choices = random.Random(0)
    places = (divmod(number // _FILES_A_DIRECTORY, 10) for number in range(count))
    files = [folder / f"part-{a}/module-{b}/file-{n}.txt" for n, (a, b) in enumerate(places)]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(choices.randbytes(500).hex("\n", 25))
    time.sleep(1)  # git reads again whatever is as new as its index
    for words in ("init", "-q"), ("add", "."), ("commit", "-qm", "All"):
        _git(folder, *words)
    return choices.sample(files, count)


def _growth(bench, folder, files, turns):
    with bench.adapter(store := bench.new_store()) as adapter:
        adapter.initialize()
        session = adapter.call("session/new", cwd=str(folder), mcpServers=[])["sessionId"]
        adapter.turn(session, "say first")
        before = _disk_usage(store / "snapshots")
        for turn in range(turns):
            adapter.forget()
            edited = bench.home / f"edited-{turn}"
            prompt = adapter.prompt(session, f"say working\nwait {edited}")
            read_until(lambda: adapter.has_read(b"working"), adapter)
            _edit(next(files))
            edited.touch()
            adapter.finish(prompt)
        changed = adapter.call("session.diff", sessionId=session)["files"]
        require(len(changed) == turns, f"Only {len(changed)} changes were recorded.")
        return _disk_usage(store / "snapshots") - before


def _edit(file):
    with file.open("a") as lines:
        lines.write("\nOne more line.")


def _disk_usage(directory):
    return sum(512 * path.lstat().st_blocks for path in directory.rglob("*"))


def _git(folder, *words):
    settings = "user.name=Bench", "user.email=bench@example.com", "gc.auto=0"
    options = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", *options, *words], cwd=folder, check=True, capture_output=True)
