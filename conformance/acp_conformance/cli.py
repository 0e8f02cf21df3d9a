"""The `acp-conformance` command."""

import argparse
import errno
import io
import os
import shutil
import signal
import sys
from fnmatch import fnmatchcase
from pathlib import Path

from acp_conformance import report
from acp_conformance.check import Check, Result, run_check
from acp_conformance.checks import CHECKS
from acp_conformance.family import leaving_no_orphans
from acp_conformance.rig import open_rig

DEFAULT_TIMEOUT = 10.0
BROKEN_PIPE = 141  # as by SIGPIPE
if sys.platform == "win32":
    HANG_UP = signal.SIGBREAK
else:
    HANG_UP = signal.SIGHUP
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, HANG_UP)


def seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 3600 seconds")
    return float(text)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="acp-conformance",
        usage="%(prog)s [OPTIONS] -- COMMAND...",
        description="Test a server of the acp-adapter protocol, as a black box on stdio. "
        "COMMAND is started several times, most of them with `-- AGENT...` appended.",
        epilog="Exits 0 if no check fails, 1 if any does, and 2 on a wrong call.",
    )
    add = parser.add_argument
    add("--list", action="store_true", help="print each check's id and rule, and run nothing")
    add(
        "-k",
        "--filter",
        action="append",
        default=[],
        metavar="PATTERN",
        help="take the check with this id, else those whose id has this text or fits this glob; "
        "may be repeated",
    )
    add("--json", action="store_true", help="print one JSON document in place of the text")
    add("--junit", type=Path, metavar="FILE", help="also write JUnit XML there")
    add(
        "--timeout",
        type=seconds,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="the longest wait for one message (default: %(default)g)",
    )
    return parser


def matching(pattern: str) -> list[Check]:
    exact = [check for check in CHECKS if check.id == pattern]
    return exact or [c for c in CHECKS if pattern in c.id or fnmatchcase(c.id, pattern)]


def select(parser: argparse.ArgumentParser, patterns: list[str]) -> list[Check]:
    for pattern in patterns:
        if not matching(pattern):
            parser.error(f"no check matches {pattern!r}; --list shows them all")
    chosen = {check for pattern in patterns or ["*"] for check in matching(pattern)}
    return [check for check in CHECKS if check in chosen]


def exit_through_clean_up(received: int, frame: object) -> None:
    """Servers have their own process groups, so only our clean-up can end them."""
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + received)


def run(checks: list[Check], command: list[str], timeout: float, *, quiet: bool) -> list[Result]:
    for number in ENDING_SIGNALS:
        if (number, signal.getsignal(number)) != (HANG_UP, signal.SIG_IGN):  # as by `nohup`
            signal.signal(number, exit_through_clean_up)
    results = []
    with leaving_no_orphans(), open_rig(command, timeout) as rig:
        for check in checks:
            results.append(run_check(check, rig))
            if not quiet:
                say(report.as_text(results[-1]))
    return results


def say(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
            raise
        # The reader has gone, as `head` does. Python's own flush at exit must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(BROKEN_PIPE)


def main() -> int:
    if sys.platform == "win32" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe's code page lacks most characters
    arguments = sys.argv[1:]
    split = arguments.index("--") if "--" in arguments else len(arguments)
    command = arguments[split + 1 :]
    parser = build_parser()
    options, unknown = parser.parse_known_args(arguments[:split])
    if unknown:
        parser.error(f"{unknown[0]!r} is not an option; the server's command goes after --")
    checks = select(parser, options.filter)
    if options.list:
        say(report.listing(checks, as_json=options.json))
        return 0
    if not command:
        parser.error("name the server's command after --")
    if shutil.which(command[0]) is None:
        parser.error(f"{command[0]!r} is not a command that can be run")
    if options.junit:
        try:
            options.junit.parent.mkdir(parents=True, exist_ok=True)
            options.junit.write_bytes(b"")
        except OSError as error:
            parser.error(f"cannot write {options.junit}: {error.strerror}")

    results = run(checks, command, options.timeout, quiet=options.json)
    if options.junit:
        options.junit.write_bytes(report.as_junit(results))
    say(report.as_json(results) if options.json else report.summary(results))
    return 1 if any(result.failure for result in results) else 0
