import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acp_adapter.codec.v2 import diffs

LINES = st.sampled_from(
    ["a\n", "b\n", "\n", "-- x\n", "++ y\n", "@@ -1 +1 @@\n", "c\r\n", "\\ z\n"]
)
TEXTS = st.builds(
    lambda lines, end: "".join(lines) + end, st.lists(LINES), st.sampled_from(["", "e"])
)


def patched(path, old, new):
    return diffs.encode({"type": "diff", "path": str(path), "oldText": old, "newText": new})


def as_v1(diff):
    return [{key: item[key] for key in item if key != "_meta"} for item in diffs.decode(diff)]


@settings(max_examples=60)
@given(old=st.none() | TEXTS, new=TEXTS, name=st.sampled_from(["a", "a b", 'é"\\\t']))
def test_git_applies_the_patch_and_its_hunks_give_the_texts_back(tmp_path_factory, old, new, name):
    file = tmp_path_factory.mktemp("diff") / name
    if old is not None:
        file.write_bytes(old.encode())

    diff = patched(file, old, new)

    if old == new:
        assert "patch" not in diff
        return
    git = ["git", "apply", "-p0", "--unsafe-paths", "--whitespace=nowarn"]
    subprocess.run(git, input=diff["patch"]["text"].encode(), cwd=file.parent, check=True)
    assert file.read_bytes().decode() == new
    for hunk in (item for item in as_v1(diff) if item["type"] == "diff"):
        assert hunk["path"] == str(file)
        assert hunk["newText"] in new
        assert hunk["oldText"] is None if old is None else hunk["oldText"] in old


def test_what_no_hunk_shows_is_told_in_words_and_comes_back_whole():
    patch = "diff --git /gone /gone\n--- /gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"
    changes = [
        {"operation": "move", "oldPath": "/a", "path": "/b"},
        {"operation": "modify", "path": "/logo.png", "fileType": "binary"},
        {"operation": "delete", "path": "/gone"},
    ]
    diff = {"type": "diff", "changes": changes, "patch": {"format": "git_patch", "text": patch}}

    words, hunk = as_v1(diff)

    assert words["content"]["text"] == "Moved /a to /b\nChanged /logo.png\nDeleted /gone"
    assert hunk == {"type": "diff", "path": "/gone", "oldText": "x\n", "newText": ""}
    assert [diffs.encode(item) for item in diffs.decode(diff)] == [diff, None]


@pytest.mark.parametrize("lines", [10, 3000])
def test_a_change_keeps_its_line_numbers_in_a_file_of_any_length(lines):
    old = [f"{n}\n" for n in range(100 + lines)]
    new = [*old[:100], *(f"new {n}\n" for n in range(lines))]

    text = patched("/f", "".join(old), "".join(new))["patch"]["text"]

    assert text.count("@@ -") == 1
    assert f"@@ -98,{lines + 3} +98,{lines + 3} @@" in text
