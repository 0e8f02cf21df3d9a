"""What a request is about. ACP leaves a tool's input to the agent, so its keys differ."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from acp_adapter.domains.permissions import paths, shell
from acp_adapter.plugin import AgentRequest, Json, as_object, as_objects, as_text

_KINDS = {"fs/read_text_file": "read", "fs/write_text_file": "edit", "terminal/create": "execute"}
_PATH_KEY = re.compile(
    r"(path|file|file_?name|dir|directory|directorie|cwd)s?$|^(source|destination)$", re.IGNORECASE
)


@dataclass(frozen=True)
class Subject:
    """What is `possible` includes guesses, which only `ask` and `reject` may go by."""

    kind: str
    call: Json
    folder: str

    @property
    def runs_command(self) -> bool:
        return self.kind == "execute" or bool(_line(self._input))

    @cached_property
    def simple_command(self) -> str | None:
        line = _line(self._input).strip(" \t\n")
        return line if shell.is_simple(line) else None

    @cached_property
    def paths(self) -> set[str]:
        """In full. For a command, agents list at most some of them, so its words count too."""
        named = self._named(self._input)
        if named and self.simple_command:
            words = (w.rpartition("=")[2] for w in shlex.split(self.simple_command)[1:])
            meant = (w for w in words if paths.is_path(w))
            named.update(paths.full(word, self._cwd) for word in meant)
        return named

    @cached_property
    def possible_commands(self) -> set[str]:
        return shell.commands_in(self._likely_line) if self._likely_line else set()

    @cached_property
    def possible_paths(self) -> set[str]:
        named = self._named(self._likely_input)
        named.update(paths.full(word, self._cwd) for word in shell.words_in(self._likely_line))
        return {form for p in named for form in paths.forms_of(p)}

    @property
    def _input(self) -> Json:
        return as_object(self.call.get("rawInput"))

    @cached_property
    def _likely_input(self) -> Json:
        """Kimi shows the input as text, and sends it only after the answer."""
        for item in () if self._input else as_objects(self.call.get("content")):
            with suppress(ValueError, RecursionError):
                return as_object(json.loads(as_text(as_object(item.get("content")).get("text"))))
        return self._input

    @cached_property
    def _likely_line(self) -> str:
        """Gemini has it only in the title."""
        shown = as_text(self.call.get("rawInput")) or as_text(self.call.get("title"))
        return _line(self._likely_input) or (shown if self.kind == "execute" else "")

    @cached_property
    def _cwd(self) -> str:
        named = (as_text(self._likely_input.get(key)) for key in ("cwd", "workdir", "directory"))
        return paths.full(next(filter(None, named), ""), self.folder)

    def _named(self, given: Json) -> set[str]:
        items = [*as_objects(self.call.get("locations")), *as_objects(self.call.get("content"))]
        named = [*(as_text(item.get("path")) for item in items), *_paths_in(given)]
        return {paths.full(path, self.folder) for path in named if path}


def subject_of(request: AgentRequest, folder: str) -> Subject | None:
    """None for a request that rules have no say in."""
    if request.kind is not None:
        return Subject(request.kind, as_object(request.params.get("toolCall")), folder)
    if request.method in _KINDS or request.method.startswith("fs/"):
        return Subject(_KINDS.get(request.method, "other"), {"rawInput": request.params}, folder)
    return None


def _line(given: Json) -> str:
    """A command is a line or a list of words, and `args` may follow either."""
    command = _words(given.get("command") or given.get("cmd"))
    return shell.line_of([*command, *_words(given.get("args"))]) if command else ""


def _words(value: object) -> list[str]:
    return [str(word) for word in (value if isinstance(value, list) else [value] if value else [])]


def _paths_in(given: Json) -> Iterator[str]:
    pending: list[tuple[str, object]] = [*given.items()]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list):
            pending += ((key, item) for item in value)
        elif isinstance(value, str) and _PATH_KEY.search(key):
            yield value
