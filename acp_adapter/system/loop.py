"""Pipes, signals and the terminal, for code on an event loop."""

import sys

if sys.platform == "win32":
    from acp_adapter.system.windows import pipes, signals, terminal
else:
    from acp_adapter.system.posix import pipes, signals, terminal

__all__ = ["Terminal", "ending_signals", "pipes"]

Terminal = terminal.Terminal
ending_signals = signals.ending_signals
