"""What ACP 2 costs, on both sides and in translation."""

from tests.benchmarks import workloads
from tests.benchmarks.measures.agent_work import CALL_RATE, CALLS, warm_seconds
from tests.benchmarks.measures.relaying import FLOOD_CHUNKS, RATE, flood_run
from tests.benchmarks.results import Target, figures
from tests.benchmarks.sides import REPLAY_AGENT, SCRIPTED_AGENT

_BASE = "ACP 1 on both sides"
_PAIRS = {
    _BASE: (1, 1),
    "ACP 2 on both sides": (2, 2),
    "An editor of ACP 2, an agent of ACP 1": (2, 1),
    "An editor of ACP 1, an agent of ACP 2": (1, 2),
}


def versions(bench):
    chunks, calls = bench.size(FLOOD_CHUNKS), bench.size(CALLS)

    def flood(pair):
        agent = *SCRIPTED_AGENT, "--protocol", str(pair[1])
        return flood_run(lambda: _adapter(bench, pair[0], agent), chunks).value

    def tools(pair):
        warm_up, turn = (bench.shared(_file_reads, count, pair[1]) for count in (10, calls))
        adapter = _adapter(bench, pair[0], (*REPLAY_AGENT, str(pair[1])))
        return calls / warm_seconds(adapter, warm_up, [turn])

    for measure, rate in (RATE, flood), (CALL_RATE, tools):
        rates = figures(f"{measure}, by version", "", bench.interleave(5, _PAIRS, rate))
        yield from rates.values()
        base = rates.pop(_BASE).median
        for case, figure in rates.items():
            name = f"{measure} with {case.replace('An ', 'an ')}, to {_BASE}"
            limit = 0.7 if _PAIRS[case] == (2, 2) else 0.4
            yield Target(name, figure.median / base, limit, at_least=True)


def _adapter(bench, version, agent):
    adapter = bench.adapter(agent=agent)
    adapter.version = version
    return adapter


def _file_reads(bench, count, version):
    updates = workloads.file_reads(count)
    return workloads.script(bench, workloads.in_version_2(updates) if version == 2 else updates)
