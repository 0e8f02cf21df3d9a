"""The rules of the config file. `allow` matches narrowly, and `ask` and `reject` widely."""

import json
import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from acp_adapter.domains.permissions import paths, windows
from acp_adapter.domains.permissions.subject import Subject
from acp_adapter.plugin import Json, Verdict

_FILE_KINDS = ("read", "edit", "delete", "move")


class Rule(NamedTuple):
    number: int
    decision: Verdict
    kind: str | None = None
    command: str | None = None
    path: str | None = None

    def __str__(self) -> str:
        fields = {"kind": self.kind, "command": self.command, "path": self.path}
        said = [f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in fields.items() if v]
        return f"rule {self.number}: {self.decision} {', '.join(said) or 'everything'}"


def rules_of(tables: Iterable[Json]) -> list[Rule]:
    """A path that ends in a slash stands for all that is under it."""
    rules = (Rule(number, **table) for number, table in enumerate(tables, 1))
    slashes = "/", os.sep
    return [
        r._replace(path=f"{r.path}**") if r.path and r.path[-1] in slashes else r for r in rules
    ]


def deciding(rules: Sequence[Rule], subject: Subject) -> Rule | None:
    """The first `reject` that applies, else the first `ask`, else the first `allow`."""
    rules = [rule for rule in rules if rule.kind in (None, subject.kind)]
    for decision in ("reject", "ask"):
        for rule in rules:
            if rule.decision == decision and _may_concern(rule, subject):
                return rule
    guards_paths = any(rule.path for rule in rules if rule.decision != "allow")
    if guards_paths and subject.kind in _FILE_KINDS and not subject.paths:
        return None  # it may be one of those
    return next((r for r in rules if r.decision == "allow" and _covers(r, subject)), None)


def _may_concern(rule: Rule, subject: Subject) -> bool:
    command, path = rule.command, rule.path
    if command:
        glob = " ".join(command.split())  # as the parts are: a pasted no-break space still rejects
        globs = {glob, windows.as_for_sh(glob).lower()} if windows.APPLIES else {glob}
        if not any(fnmatchcase(part, it) for part in subject.possible_commands for it in globs):
            return False
    return not path or paths.any_may_match(path, subject.possible_paths, subject.folder)


def _covers(rule: Rule, subject: Subject) -> bool:
    if subject.kind == "switch_mode" and not rule.kind:
        return False  # the user decides on it, unless the rule names it
    if rule.command or subject.runs_command:
        if subject.simple_command is None:
            return False
        if rule.command and not fnmatchcase(subject.simple_command, rule.command):
            return False
        if rule.path and not (rule.command or rule.kind):
            return False  # a rule about files must not let any program run that names one
    return not rule.path or paths.all_match(rule.path, subject.paths, subject.folder)
