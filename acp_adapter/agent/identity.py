"""How the log names an agent and a machine, without storing what should stay private."""

import os
import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256

from acp_wire.codec import Json, as_object, as_text, repair_surrogates

MACHINE_VARIABLE = "ACP_ADAPTER_MACHINE"
_MOST_NAMES = 256


def agent_name(initialized: Json, command: Sequence[str]) -> str:
    name = as_text(repair_surrogates(as_object(initialized.get("agentInfo")).get("name")))
    return name or f"agent-{_digest(*command)}"


def machine_id() -> str:
    return _identities()[0]


def is_this_machine(identity: str) -> bool:
    return identity in _identities()


@cache
def _identities() -> list[str]:
    """One for each host name that this home has had, since a laptop's follows the network.

    Agents keep their sessions in the user's home, so another home is another machine.
    """
    if named := os.environ.get(MACHINE_VARIABLE):
        return [_digest(named)]
    from platformdirs import user_state_path

    home = os.path.expanduser("~")
    file = user_state_path("acp-adapter", appauthor=False) / f"machine-{_digest(home)}"
    current, known = _digest(socket.gethostname(), home), []
    with suppress(OSError):
        known = re.findall("[0-9a-f]{16}", file.read_text("latin-1"))
    if current not in known and len(known) < _MOST_NAMES:
        with suppress(OSError):  # a read-only home goes by its present name
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("a") as lines:
                lines.write(f"{current}\n")
    return [*known, current]


def _digest(*words: str) -> str:
    return sha256(os.fsencode("\0".join(words))).hexdigest()[:16]
