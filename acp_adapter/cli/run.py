"""`run`: a turn, a command or a goal's rounds, with no editor."""

import sys
from argparse import Namespace
from functools import partial

from acp_adapter.cli.job import Job
from acp_adapter.cli.plain import Failure
from acp_adapter.cli.target import take_sessions_agent


def run(arguments: Namespace) -> int:
    take_sessions_agent(arguments)
    prompt = arguments.prompt
    if prompt == "-":
        prompt = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace").strip()
        if not prompt:
            raise Failure("There is no prompt on stdin.")
    job = Job(arguments, None if arguments.json or arguments.stream_json else sys.stdout)
    return job.run(partial(job.perform, prompt=prompt), arguments.timeout)
