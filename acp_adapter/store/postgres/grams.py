"""Substring search with no extension: an array of hashes of a text's characters and trigrams.

As text, in a `tsvector`, they would take several times the room of the log itself.
"""

from collections.abc import Iterable
from zlib import crc32

from acp_adapter.store.text import UNINDEXED

ALWAYS_READ = "{-1}"
_HASHES = 2**13  # part of the format


def grams_of_text(text: str) -> str:
    return ALWAYS_READ if text == UNINDEXED else _array({*text, *_trigrams(text.split())})


def grams_of_query(words: list[str]) -> str:
    """Those that a text must have to hold every word."""
    return _array({*"".join(word for word in words if len(word) < 3), *_trigrams(words)})


def _trigrams(words: list[str]) -> set[str]:
    return {word[at : at + 3] for word in words for at in range(len(word) - 2)}


def _array(grams: Iterable[str]) -> str:
    return "{" + ",".join(map(str, {crc32(gram.encode()) % _HASHES for gram in grams})) + "}"
