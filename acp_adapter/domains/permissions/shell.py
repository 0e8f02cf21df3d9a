"""Command lines, read as far as rules need. Which shell will run them is not known."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from acp_adapter.domains.permissions import windows

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin")
_RUN_THEIR_ARGUMENTS = {
    *_SHELLS,
    *("builtin", "command", "doas", "env", "eval", "exec", "find", "nice", "nohup", "setsid"),
    *("stdbuf", "sudo", "time", "timeout", "watch", "xargs"),
    *(windows.WRAPPERS if windows.APPLIES else ()),
}
_KEYWORDS = ("!", "{", "do", "elif", "else", "if", "then", "until", "while")
_MOST_WRAPPING_WORDS = 32
_LONGEST_SIMPLE = 16_384  # shlex takes quadratic time

_OPERATOR = re.compile(r"[;&|<>()$`]")
# Shells differ on a backslash before a quote, and after `#` a quote hides no line break.
_SIMPLE = re.compile(
    r"""(?: [^;&|<>()$`'"\\] | \\[ ]
          | ' (?: [^'\\] | \\[^'\\] )*+ '
          | " (?: [^"$`\\] | \\[^"$`\\] )*+ " )++""",
    re.VERBOSE,
)
_SCRIPT_FLAG = re.compile(r"-l?c")
_CHAIN = re.compile(r"&&|\|\||[;\r\n]")
_BREAK = re.compile(r"[;&|()`\r\n]")
_REDIRECTION = re.compile(r"(?:(?<!\S)\d+|&)?[<>]++[&|]?[ \t]*+[^\s;&|<>()`]*")
_QUOTING = re.compile(r"""\$?['"]|\\\n?""")
_ASSIGNMENT = re.compile(r"\w+\+?=")
_WORD = re.compile(r"""(?:[^\s;&|<>()`'"\\]|\\.|'[^']*'|"[^"]*")++""")
_BARE_WORD = re.compile(r"[^\s;&|<>()`=]+")
_HOME = re.compile(r"^\$(HOME|\{HOME\})(?=/|$)")


def line_of(argv: Sequence[str]) -> str:
    """The line that these words stand for. That of `bash -c SCRIPT` is the script."""
    if len(argv) == 3 and _SCRIPT_FLAG.fullmatch(argv[1]):
        folder, program = os.path.split(argv[0])
        if program in _SHELLS and folder in _SYSTEM_FOLDERS:
            return argv[2]
    # An agent may join the words for a shell, so an operator among them stays one.
    rest = (word if _OPERATOR.search(word) else shlex.quote(word) for word in argv[1:])
    return " ".join([*argv[:1], *rest])


def is_simple(line: str) -> bool:
    """Whether it is one command, which chains, pipes, redirects and substitutes nothing."""
    if len(line) > _LONGEST_SIMPLE or (windows.APPLIES and windows.SPECIAL & {*line}):
        return False
    if not (line.replace("\t", " ").isprintable() and _SIMPLE.fullmatch(line)):
        return False
    runs_more = any(os.path.basename(word) in _RUN_THEIR_ARGUMENTS for word in shlex.split(line))
    return not (runs_more and _OPERATOR.search(line))


def commands_in(line: str) -> set[str]:
    """All that may run as a command. Quotes hide nothing, since a shell may be given their text."""
    found = _commands_in(line)
    if windows.APPLIES:
        plain = windows.as_for_sh(line).lower()
        found |= _commands_in(plain) | _commands_in(windows.with_bare_names(plain))
    return found


def _commands_in(line: str) -> set[str]:
    plain = _QUOTING.sub("", line)
    wholes = {part for text in (line, plain) for part in (text, *_CHAIN.split(text))}
    parts = {*_BREAK.split(line), *_BREAK.split(plain), *_BREAK.split(_REDIRECTION.sub(" ", plain))}
    found = {" ".join(whole.split()) for whole in wholes} | {line}
    found.update(command for part in parts for command in _unwrapped(part.split()))
    return found | {f"{command} " for command in found}  # `rm *` concerns `xargs rm` too


def words_in(line: str) -> set[str]:
    """All that may name a file."""
    return _words_in(line) | (_words_in(windows.as_for_sh(line)) if windows.APPLIES else set())


def _words_in(line: str) -> set[str]:
    words = {_QUOTING.sub("", word) for word in _WORD.findall(line)}
    words.update(_BARE_WORD.findall(_QUOTING.sub("", line)))
    return {_HOME.sub("~", word) for word in words if word}


def _unwrapped(words: list[str]) -> Iterator[str]:
    """The command, and the same without what leads up to a program or spells out its folder."""
    is_wrapped = False
    for start, word in enumerate(words[:_MOST_WRAPPING_WORDS]):
        program = os.path.basename(word)
        yield " ".join(words[start:])
        yield " ".join([program, *words[start + 1 :]])
        is_wrapped = is_wrapped or program in _RUN_THEIR_ARGUMENTS
        if not (is_wrapped or word in _KEYWORDS or _ASSIGNMENT.match(word)):
            return
