"""Substring search with no extension: the trigrams of a text are the lexemes of a `tsvector`."""

from acp_adapter.store.text import UNINDEXED

_MOST_TRIGRAMS = 50_000  # a tsvector holds 1 MB


def trigrams(text: str) -> str:
    """Separated by spaces. Each word's last two are shorter, so every character starts one."""
    found = {word[at : at + 3] for word in text.split() for at in range(len(word))}
    return " ".join(found) if len(found) <= _MOST_TRIGRAMS else UNINDEXED


def query_for(words: list[str]) -> str:
    """A `tsquery` for the texts that may hold every word."""
    terms = {_quoted(word[at : at + 3]) for word in words for at in range(len(word) - 2)}
    terms |= {f"{_quoted(word)}:*" for word in words if len(word) < 3}
    return f"{' & '.join(terms)} | {_quoted(UNINDEXED)}"


def _quoted(term: str) -> str:
    return "'" + term.replace("\\", "\\\\").replace("'", "''") + "'"
