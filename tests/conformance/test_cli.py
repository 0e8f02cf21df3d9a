"""The kit's command line, against servers that are mostly broken."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from acp_conformance.checks import CHECKS
from acp_conformance.expect import poll
from acp_conformance.family import living, posix
from tests.conformance.kit import KIT, checks_of, run_kit

TORN, UNKNOWN, NEEDS_EXTENSION = "rpc.parse-error", "rpc.method-not-found", "history.empty"
THREE = ["-k", TORN, "-k", UNKNOWN, "-k", NEEDS_EXTENSION]
# Long enough for the stub to start on a loaded machine.
IMPATIENT = ["--timeout", "3"]


class Stub:
    def __init__(self, directory):
        self._pids_file = directory / "pids"
        self._pids_file.touch()

    def __call__(self, *quirks):
        script = Path(__file__).with_name("stub.py")
        return ["--", sys.executable, str(script), str(self._pids_file), *quirks]

    def pids(self):
        return {int(pid) for pid in self._pids_file.read_text().split()}

    def survivors(self):
        assert self.pids()
        return poll(lambda: sorted(self.pids() & living().keys()), until=[], seconds=10)


@pytest.fixture
def stub(tmp_path):
    return Stub(tmp_path)


def statuses(run):
    return [entry["status"] for entry in checks_of(run).values()]


def listed(*arguments):
    return list(checks_of(run_kit("--list", "--json", *arguments)))


def test_list_prints_each_id_once_with_its_rule():
    run = run_kit("--list")
    rows = [tuple(line.split(maxsplit=1)) for line in run.stdout.splitlines()]
    assert (run.returncode, rows) == (0, [(check.id, check.rule) for check in CHECKS])
    assert len(dict(rows)) == len(rows)


@pytest.mark.parametrize(
    ("patterns", "ids"),
    [
        (["fold.goal"], ["fold.goal"]),
        (["goal"], ["fold.goal", "fold.goal-ref"]),
        (["*.cancel"], ["acp.cancel", "v2.cancel", "windows.cancel"]),
        (["repair.turn", "rpc.ids", "rpc.ids"], ["rpc.ids", "repair.turn"]),
    ],
)
def test_a_filter_takes_an_id_a_part_of_one_or_a_glob(patterns, ids):
    assert listed(*(f"--filter={pattern}" for pattern in patterns)) == ids


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "command after --"),
        (["--"], "command after --"),
        (["true"], "goes after --"),
        (["--", "/no/such/server"], "/no/such/server"),
        (["-k", "nonesuch", "--", "true"], "nonesuch"),
        (["--timeout", "0", "--", "true"], "between 0 and"),
        (["--timeout", "nan", "--", "true"], "between 0 and"),
        (["--junit", "/dev/null/report.xml", "--", "true"], "cannot write"),
    ],
)
def test_a_wrong_call_exits_2_and_names_the_cause(arguments, cause):
    run = run_kit(*arguments)
    assert (run.returncode, run.stdout) == (2, "")
    assert cause in run.stderr


def test_ps_lists_what_proc_does_for_systems_that_have_no_proc():
    own = [b"%d" % os.getpid(), b"%d" % os.getppid()]
    for rows in posix.from_proc(), posix.from_ps():
        assert own in [row[::2] for row in rows]


def test_what_is_not_advertised_is_skipped_and_fails_no_run(stub):
    run = run_kit(*THREE, *stub())
    assert run.returncode == 0
    assert f"skip {NEEDS_EXTENSION}: the server does not advertise" in run.stdout
    assert "2 passed, 0 failed, 1 skipped" in run.stdout
    assert stub.survivors() == []


def test_the_sdk_check_is_skipped_without_the_extra(stub, tmp_path):
    (tmp_path / "acp.py").write_text("raise ImportError")
    run = run_kit("--json", "-k", "sdk", *stub(), env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert "`conformance`" in checks_of(run)["sdk.models"]["reason"]


def test_a_failure_shows_the_rule_what_was_expected_what_came_and_the_exchange(stub):
    run = run_kit("-k", TORN, *stub("miscode"))
    lines = [line.strip() for line in run.stdout.splitlines()]
    assert run.returncode == 1
    assert lines[:5] == [
        f"FAIL {TORN}",
        f"rule:     {CHECKS[0].rule}",
        "at:       the reply to a torn line > error > code",
        "expected: -32700",
        "got:      -32603",
    ]
    assert 'A > {"jsonrpc": "2.0", "meth' in lines
    assert any(line.startswith("A < ") and "-32603" in line for line in lines)


def test_json_has_totals_and_the_same_explanation(stub):
    report = json.loads(run_kit("--json", *THREE, *stub("miscode")).stdout)
    failed, passed, skipped = report.pop("checks")
    assert report == {"passed": 1, "failed": 1, "skipped": 1}
    assert (failed["id"], failed["expected"], failed["got"]) == (TORN, "-32700", "-32603")
    assert failed["exchange"][0] == "A * started"
    assert set(passed) == {"id", "rule", "status", "seconds"}
    assert "advertise" in skipped["reason"]


def test_junit_is_well_formed_whatever_the_server_prints(stub, tmp_path):
    report = tmp_path / "new folder" / "report.xml"
    run = run_kit("--junit", str(report), *THREE, *stub("die"))
    suite = ElementTree.parse(report).find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    cases = {case.get("name"): [child.tag for child in case] for case in suite}
    assert cases == {TORN: ["failure"], UNKNOWN: [], NEEDS_EXTENSION: ["skipped"]}
    for text in (suite.findtext("testcase/failure"), run.stdout):
        assert r"stub: \x1b[31mgiving up\x00" in text


@pytest.mark.parametrize(
    ("quirk", "got"), [("die", "exited with status 7"), ("hang", "nothing like it in 3 s")]
)
def test_a_lost_server_fails_that_check_alone_and_leaves_no_process(stub, quirk, got):
    run = run_kit("--json", *IMPATIENT, *THREE, *stub(quirk))
    assert (run.returncode, statuses(run)) == (1, ["failed", "passed", "skipped"])
    assert got in checks_of(run)[TORN]["got"]
    assert stub.survivors() == []


@pytest.mark.parametrize(
    "quirk",
    [
        "hang",
        pytest.param(
            "die",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands on orphans"),
        ),
    ],
)
def test_a_process_that_left_the_servers_session_is_ended_too(stub, quirk):
    run_kit(*IMPATIENT, "-k", TORN, *stub(quirk, "detach"))
    assert stub.survivors() == []


def test_a_process_that_the_kit_inherited_is_left_alone(stub):
    script = 'sleep 600 >/dev/null 2>&1 & echo $!; exec "$@" >/dev/null'
    command = ["sh", "-c", script, "sh", KIT, "-k", UNKNOWN, *stub()]
    bystander = int(subprocess.run(command, capture_output=True, check=True).stdout)
    assert bystander in living()
    os.kill(bystander, signal.SIGKILL)


@pytest.mark.parametrize("quirk", ["silent", "flood"])
def test_a_server_that_never_answers_is_started_once_and_fails_every_check(stub, quirk):
    run = run_kit("--json", *IMPATIENT, "-k", "rpc", *stub(quirk))
    assert (run.returncode, set(statuses(run))) == (1, {"failed"})
    assert len(stub.pids()) == 2
    assert stub.survivors() == []


def test_a_server_that_outlasts_its_input_is_killed(stub):
    assert run_kit(*IMPATIENT, "-k", UNKNOWN, *stub("linger")).returncode == 0
    assert stub.survivors() == []


@pytest.mark.parametrize("quirks", [["misshape"], ["misshape", "rude"]])
def test_replies_of_the_wrong_shape_fail_checks_and_not_the_kit(stub, quirks):
    run = run_kit("--json", "-k", "acp.prompt", "-k", "sdk.models", *IMPATIENT, *stub(*quirks))
    assert (run.returncode, statuses(run)) == (1, ["failed", "failed"])


def test_a_file_that_cannot_be_executed_fails_the_checks(tmp_path):
    server = tmp_path / "server"
    server.write_bytes(b"\x00\x01")
    server.chmod(0o755)
    run = run_kit("--json", "-k", UNKNOWN, "--", str(server))
    assert checks_of(run)[UNKNOWN]["at"] == "starting the server"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_kit_and_its_servers(stub, number):
    how = {"stderr": subprocess.PIPE, "preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with subprocess.Popen([KIT, *stub("silent", "detach")], **how) as kit:
        poll(lambda: len(stub.pids()), until=3, seconds=30)
        kit.send_signal(number)
        assert (kit.stderr.read(), kit.wait()) == (b"", 128 + number)
    assert stub.survivors() == []


def test_a_hangup_under_nohup_does_not_end_the_kit(stub):
    command = ["nohup", KIT, "-k", TORN, *IMPATIENT, *stub("silent")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as kit:
        poll(lambda: len(stub.pids()), until=2, seconds=30)
        kit.send_signal(signal.SIGHUP)
        assert (b"1 failed" in kit.stdout.read(), kit.wait()) == (True, 1)


def test_a_closed_stdout_ends_the_kit_quietly(stub):
    pipe = subprocess.PIPE
    with subprocess.Popen([KIT, *stub()], stdout=pipe, stderr=pipe) as kit:
        kit.stdout.close()
        assert (kit.stderr.read(), kit.wait()) == (b"", 128 + signal.SIGPIPE)
    assert stub.survivors() == []


def test_the_kit_loads_nothing_of_the_adapter():
    code = "import sys, acp_conformance.cli, acp_conformance.agent; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.split(".")[0] for name in loaded if name.startswith("acp")} == {"acp_conformance"}
