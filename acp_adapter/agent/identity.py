"""How the log names an agent and a machine, without storing what should stay private."""

import os
import socket
from collections.abc import Sequence
from functools import cache
from hashlib import sha256

from acp_wire.codec import Json, as_object, as_text, repair_surrogates

MACHINE_VARIABLE = "ACP_ADAPTER_MACHINE"


def agent_name(initialized: Json, command: Sequence[str]) -> str:
    name = as_text(repair_surrogates(as_object(initialized.get("agentInfo")).get("name")))
    return name or f"agent-{_digest(*command)}"


@cache
def machine() -> str:
    """Agents keep their sessions in the user's home, so another home is another machine."""
    named = os.environ.get(MACHINE_VARIABLE)
    return _digest(named) if named else _digest(socket.gethostname(), os.path.expanduser("~"))


def is_this_machine(identity: str) -> bool:
    return identity == machine()


def _digest(*words: str) -> str:
    return sha256(os.fsencode("\0".join(words))).hexdigest()[:16]
