"""An ACP agent with no model: each prompt is a script that says what to do.

It uses threads and the standard library alone, so that it starts at once.
"""

import os
import signal
import threading

from acp_conformance.agent.channel import Channel
from acp_conformance.agent.negotiation import agent_for
from acp_conformance.agent.options import parse_options

__all__ = ["main"]


def main() -> None:
    options = parse_options()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback for Ctrl-C
    if options.stubborn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    channel = Channel(crlf=options.crlf, window_title=options.window_title, record=options.record)
    if options.banner:
        channel.write_lines(["Scripted agent ready. This line is not JSON."])
    agent = None
    for message in channel.incoming():
        agent = agent or agent_for(message, options, channel)
        agent.handle(message)
    if options.stubborn:
        threading.Event().wait()
    if agent:
        agent.kill_terminals()
    # A turn may be stuck in a write or told to hang, so threads are not waited for.
    os._exit(0)
