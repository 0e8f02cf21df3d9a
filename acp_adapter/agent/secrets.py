"""Values that must reach neither the store nor stderr, though the agent may echo them."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence

from acp_projections.messages import leaves
from acp_wire.codec import as_object, as_objects, as_text

# Shorter ones are words such as "true" or "debug", and hiding those would garble every line.
_SHORTEST_VALUE, _SHORTEST_ARGUMENT = 6, 10
_CREDENTIAL_METHODS = ("authenticate", "providers/set")


class Secrets:
    def __init__(self) -> None:
        self._longest_first: list[str] = []

    def learn_entry(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        self._add(env.values())
        words = [*command[1:], *(part for word in command for part in word.split()[1:])]
        values = [word for word in words if word[:1] != "-"]
        values += (word.partition("=")[2] for word in (*command, *words))
        self._add(v for v in values if len(v) >= _SHORTEST_ARGUMENT and not os.path.exists(v))

    def learn(self, method: str, params: object) -> None:
        """Note those in a request that goes to the agent."""
        members = as_object(params)
        if method in _CREDENTIAL_METHODS:
            self._add(leaves({key: value for key, value in members.items() if key != "methodId"}))
        for server in as_objects(members.get("mcpServers")):
            for given in (server.get("env"), server.get("headers")):
                self._add(as_text(pair.get("value")) for pair in as_objects(given))
                self._add(leaves(as_object(given)))

    def redact(self, text: str) -> str:
        for secret in self._longest_first:
            text = text.replace(secret, "[redacted]")
        return text

    def redact_json(self, value: object) -> object:
        if isinstance(value, dict):
            return {self.redact(key): self.redact_json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redact_json(item) for item in value]
        return self.redact(value) if isinstance(value, str) else value

    def _add(self, values: Iterable[str]) -> None:
        forms = set(self._longest_first)
        for value in values:
            as_json = (json.dumps(value, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
            forms |= {value, *as_json, *value.splitlines(), value.rpartition(" ")[2]}
        long_enough = (form for form in forms if len(form) >= _SHORTEST_VALUE)
        self._longest_first = sorted(long_enough, key=len, reverse=True)
