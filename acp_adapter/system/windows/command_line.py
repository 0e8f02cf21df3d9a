"""Which file a command names, and the one line from which it gets its arguments back."""

import errno
import ntpath
import os
import re
import subprocess
from collections.abc import Mapping, Sequence

_BATCH = (".bat", ".cmd")
_RUNNABLE = (".com", ".exe", *_BATCH)
_PLAIN = re.compile(r"[A-Za-z0-9#$*+./:?@\\_-]+")
# cmd.exe expands % within quotes too, programs differ on a quote within quotes, and a line ends it.
_UNQUOTABLE = re.compile(r'[%"\x00-\x08\x0a-\x1f]')
_LONGEST_FOR_CMD = 8191


def find_program(name: str, env: Mapping[str, str] | None = None) -> str | None:
    """The file that `spawn` would run. `env` may hold another PATH.

    Unlike Windows and `shutil.which`, it does not look in the current folder, which may be anyone's
    project. Nor does it take the `sh` script without an extension that npm puts beside each shim.
    """
    path = {k.upper(): v for k, v in (env or {}).items()}.get("PATH", os.environ.get("PATH", ""))
    folders = [folder for each in path.split(";") if (folder := each.strip('"'))]
    endings = ("",) if name.lower().endswith(_RUNNABLE) else _RUNNABLE
    for folder in [""] if ntpath.dirname(name) else folders:
        for ending in endings:
            if os.path.isfile(file := ntpath.join(folder, name + ending)):
                return ntpath.abspath(file)
    return None


def command_line(command: Sequence[str], env: Mapping[str, str]) -> tuple[str, str]:
    """The executable and its line. Raises `OSError` rather than let an argument be changed."""
    if (program := find_program(command[0], env)) is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    if not program.lower().endswith(_BATCH):
        return program, subprocess.list2cmdline([program, *command[1:]])
    shell = ntpath.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    return shell, batch_line([program, *command[1:]])


def batch_line(words: Sequence[str]) -> str:
    """Errors repeat no argument, since one may be a secret."""
    for place, word in enumerate(words):
        if found := _UNQUOTABLE.search(word):
            which = f"argument {place}" if place else "its path"
            raise _refusal(f"would change the {found[0]!r} in {which}")
    line = f'cmd.exe /d /e:on /v:off /s /c "{" ".join(map(_quoted, words))}"'
    if len(line) > _LONGEST_FOR_CMD:
        raise _refusal(f"takes at most {_LONGEST_FOR_CMD:,} characters")
    return line


def _quoted(word: str) -> str:
    """A shim passes its arguments on as they are, to a program that takes \\" for a quote."""
    if _PLAIN.fullmatch(word):
        return word
    backslashes = word[len(word.rstrip("\\")) :]
    return f'"{word}{backslashes}"'


def _refusal(reason: str) -> OSError:
    advice = "Name the program that the batch file runs"
    return OSError(errno.EINVAL, f"it is a batch file, and cmd.exe {reason}. {advice}")
