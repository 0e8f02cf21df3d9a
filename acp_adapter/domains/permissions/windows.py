"""How paths and commands differ on Windows, where cmd, PowerShell or Git Bash may run a line."""

import ntpath
import re
import sys

APPLIES = sys.platform == "win32"

WRAPPERS = ("call", "cmd", "iex", "invoke-expression", "powershell", "pwsh", "start", "wsl")
# The three shells agree on no way to quote these.
SPECIAL = re.compile(r"[;&|<>()$`%^!]")

_LONG_PREFIX = re.compile(r"^[\\/][\\/?][?.][\\/](?=[a-z]:)", re.IGNORECASE)
_BASH_DRIVE = re.compile(r"^(?:[a-z]:)?/([a-z])(?=/)")
_IGNORED_ENDING = re.compile(r"(?<=[^/.])[. ]*(?::[^/]*)?(?=/|$)")
_EXTENSION = re.compile(r"""\.(?:exe|com|cmd|bat|ps1)(?![^\s"'])""")
_QUOTED_FOLDER = re.compile(r"""(["'])[a-z]:/[^"']*/""")
_HOME = re.compile(r"%USERPROFILE%|\$env:USERPROFILE", re.IGNORECASE)


def canonical(path: str) -> str:
    """With slashes, in lower case, and with no `\\\\?\\` before its drive."""
    return _LONG_PREFIX.sub("", path).replace("\\", "/").lower()


def is_remote(path: str) -> bool:
    """Merely to look at such a path would send the user's credentials to the host that it names."""
    return canonical(path).startswith(("//", "/??/"))


def aliases(path: str) -> set[str]:
    """What else it may name: Git Bash writes `C:` as `/c`, and Windows ignores a stream's name and
    the dots and spaces at a name's end.
    """
    drive, rest = ntpath.splitdrive(canonical(path))
    plain = drive + _IGNORED_ENDING.sub("", rest)
    return {plain, _BASH_DRIVE.sub(r"\1:", plain)}


def as_for_sh(line: str) -> str:
    """The line as `sh` would need it, if it is meant for cmd or PowerShell."""
    plain = _HOME.sub("~", line).replace("\\", "/").replace("^", "").replace("`", "")
    return re.sub(r"(?<!\S)@", "", plain)


def with_bare_names(line: str) -> str:
    """`"c:/program files/git.exe"` becomes `git`."""
    return _EXTENSION.sub("", _QUOTED_FOLDER.sub(r"\1", line))
