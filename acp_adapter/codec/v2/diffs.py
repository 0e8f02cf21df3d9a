"""Version 1's diff is a file's two texts. Version 2's is a list of changes and a git patch."""

import codecs
import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from acp_adapter.codec.v2.members import without
from acp_wire.acp import text_block
from acp_wire.codec import Json, as_object, as_objects, as_text
from acp_wire.models import EXTENSION_NAME

_CONTEXT = 3
# Matching is quadratic at worst, so past this the changed stretch is one hunk.
_MOST_LINE_PAIRS = 4_000_000
_NO_NEWLINE = "\n\\ No newline at end of file\n"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_ESCAPES = {ord('"'): '\\"', ord("\\"): "\\\\", ord("\t"): "\\t", ord("\n"): "\\n"}
_DONE = {"add": "Added", "delete": "Deleted", "move": "Moved", "copy": "Copied"}


def encode(item: Json) -> Json | None:
    """A content item for version 2. None if an item before it has brought its change."""
    if "diff" in (kept := as_object(as_object(item.get("_meta")).get(EXTENSION_NAME))):
        return as_object(kept["diff"]) or None
    if item.get("type") != "diff":
        return item
    path, old = as_text(item.get("path")), item.get("oldText")
    name, hunks = _quoted(path), "".join(_hunks(as_text(old), as_text(item.get("newText"))))
    label = name + "\t" * (" " in name)  # as git marks the end of such a name
    head = f"diff --git {name} {name}\n" + "new file mode 100644\n" * (old is None)
    sides = f"--- {'/dev/null' if old is None else label}\n+++ {label}\n"
    patch = {"format": "git_patch", "text": head + sides + hunks}
    return {
        **without(item, "path", "oldText", "newText"),
        "changes": [{"operation": "add" if old is None else "modify", "path": path}],
        **({"patch": patch} if hunks or old is None else {}),
    }


def decode(diff: Json) -> list[Json]:
    """One item for each hunk, and words for what no hunk shows. The first keeps the original."""
    patch = as_object(diff.get("patch"))
    text = as_text(patch.get("text"))
    hunks = list(_fragments(text)) if patch.get("format") == "git_patch" else []
    patched = {hunk["path"] for hunk in hunks}
    told = [
        _described(change)
        for change in as_objects(diff.get("changes"))
        if change.get("operation") not in ("add", "modify")
        or as_text(change.get("path")) not in patched
    ]
    if text and patch.get("format") != "git_patch":
        told.append(text)
    words = [{"type": "content", "content": text_block("\n".join(told))}] if told else []
    return [
        {**item, "_meta": {EXTENSION_NAME: {"diff": None if at else diff}}}
        for at, item in enumerate([*words, *hunks])
    ]


def _described(change: Json) -> str:
    done = _DONE.get(as_text(change.get("operation")), "Changed")
    source = f"{change['oldPath']} to " if as_text(change.get("oldPath")) else ""
    return f"{done} {source}{as_text(change.get('path'))}"


def _hunks(old_text: str, new_text: str) -> Iterator[str]:
    old, new = _LINE.findall(old_text), _LINE.findall(new_text)
    same_start = _common_start(old, new)
    same_end = _common_start(old[same_start:][::-1], new[same_start:][::-1])
    skipped, left = max(0, same_start - _CONTEXT), max(0, same_end - _CONTEXT)
    old, new = old[skipped : len(old) - left], new[skipped : len(new) - left]
    groups: list[list[tuple[str, int, int, int, int]]] = [[("replace", 0, len(old), 0, len(new))]]
    if len(old) * len(new) <= _MOST_LINE_PAIRS:
        groups = [[*group] for group in SequenceMatcher(None, old, new).get_grouped_opcodes()]
    for group in groups:
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        yield f"@@ -{_span(skipped, old_start, old_end)} +{_span(skipped, new_start, new_end)} @@\n"
        for tag, a, b, c, d in group:
            sides = [(" ", old[a:b])] if tag == "equal" else [("-", old[a:b]), ("+", new[c:d])]
            for sign, lines in sides:
                yield from (sign + line + _NO_NEWLINE * (line[-1] != "\n") for line in lines)


def _common_start(old: list[str], new: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _span(skipped: int, start: int, end: int) -> str:
    return f"{skipped + start + (end > start)},{end - start}"


def _fragments(patch: str) -> Iterator[Json]:
    """A hunk's counts say where it ends, since its lines may look like headers."""
    lines, at, paths = _LINE.findall(patch), 0, {"-": "", "+": ""}
    while at < len(lines):
        line, at = lines[at], at + 1
        if line.startswith(("--- ", "+++ ")):
            paths[line[0]] = _unquoted(line[4:].rstrip("\n").removesuffix("\t"))
        elif counts := _HUNK.match(line):
            old_count, new_count = int(counts[1] or 1), int(counts[2] or 1)
            old, new = list[str](), list[str]()
            while at < len(lines) and (len(old) < old_count or len(new) < new_count):
                sign, text, at = lines[at][0], lines[at][1:] or "\n", at + 1
                if lines[at : at + 1] and lines[at].startswith("\\"):
                    text, at = text.removesuffix("\n"), at + 1
                old += [text] * (sign != "+")
                new += [text] * (sign != "-")
            yield {
                "type": "diff",
                "path": paths["-" if paths["+"] == "/dev/null" else "+"],
                "oldText": None if paths["-"] == "/dev/null" else "".join(old),
                "newText": "".join(new),
            }


def _quoted(path: str) -> str:
    escaped = "".join(
        _ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}")
        for byte in path.encode(errors="replace")
    )
    return path if escaped == path else f'"{escaped}"'


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    octets = codecs.decode(name[1:-1].encode(errors="replace"), "unicode_escape", "replace")
    return octets.encode("latin-1", "replace").decode(errors="replace")
