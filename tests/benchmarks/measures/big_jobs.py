"""How long a window's stream stalls while another process does a big job on the same store."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import orjson

from tests.benchmarks import workloads
from tests.benchmarks.chunks import clock_readings
from tests.benchmarks.measures.relaying import warm_session
from tests.benchmarks.program import read_until
from tests.benchmarks.results import Figure, Target
from tests.benchmarks.sides import REPLAY_AGENT, subcommand


def stalls(bench):
    store, count, file = bench.new_store(), bench.size(2000), bench.home / "big.jsonl"
    outputs = workloads.script(bench, workloads.long_outputs(count, 20_000))
    with bench.adapter(source := bench.new_store(), REPLAY_AGENT) as writer:
        writer.initialize()
        writer.turn(session := writer.new_session(), outputs.prompt)
    with file.open("wb") as export:
        subprocess.run(subcommand(source, "export", session), stdout=export, check=True)

    def run(*words):
        return subprocess.check_output(subcommand(store, *words))

    def fork():
        with bench.adapter(store) as adapter:
            adapter.initialize()
            copies.append(adapter.call("session.fork", sessionId=session)["sessionId"])

    copies = []
    jobs = {
        "import": lambda: copies.append(orjson.loads(run("import", "--json", file))["sessionId"]),
        "fork": fork,
        "delete": lambda: [run("delete", id) for id in copies],
    }
    measure = f"Longest silence of another window, with {count:,} tool outputs of 20 kB"
    with bench.adapter(store) as window:
        streaming = warm_session(window)
        silences = {name: _longest_silence(window, streaming, job) for name, job in jobs.items()}
    yield from (Figure(measure, f"During their {job}", "ms", [ms]) for job, ms in silences.items())
    yield Target(f"{measure} to import, fork or delete", max(silences.values()), 250, " ms")


def _longest_silence(window, session, job):
    prompt, before = window.prompt(session, "clock 1000000 10"), window.bytes_read
    read_until(lambda: window.bytes_read > before + 2000, window)
    with ThreadPoolExecutor() as pool:
        done = pool.submit(job)
        read_until(done.done, window)
        done.result()
    window.notify("session/cancel", sessionId=session)
    window.finish(prompt, "cancelled")
    return 1000 * max(b[1] - a[1] for a, b in pairwise(clock_readings(window)))
