"""Commit, then show: entries wait here for the store, and the effects after them wait too."""

from collections import deque
from collections.abc import Collection, Iterable
from typing import NamedTuple

from acp_adapter.session.effects import Commit, Effect, Entry
from acp_adapter.session.inputs import TurnClosed

Held = Effect | TurnClosed


class _Batch(NamedTuple):
    commit: Commit
    held: list[tuple[Held, Effect | None]]
    """What follows the commit, each with what takes its place if the commit fails."""


class Outbox:
    """What arrives while a commit is under way shares the next one."""

    def __init__(self) -> None:
        self.batches: deque[_Batch] = deque()
        self._is_sent = False

    def add(
        self,
        entries: Iterable[Entry],
        binding: str,
        in_turn: bool,
        asides: Collection[str],
        ends_turn: bool = False,
    ) -> None:
        commit = Commit([*entries], binding, in_turn, asides, ends_turn)
        last = self.batches[-1] if len(self.batches) > self._is_sent else None
        if (
            last
            and not last.held
            and (last.commit.binding, last.commit.in_turn) == (binding, in_turn)
        ):
            last.commit.entries.extend(commit.entries)
            commit = self.batches.pop().commit._replace(ends_turn=ends_turn)
        self.batches.append(_Batch(commit, []))

    def hold(self, effect: Held, otherwise: Effect | None) -> None:
        self.batches[-1].held.append((effect, otherwise))

    def next_commit(self) -> Commit | None:
        if self._is_sent or not self.batches:
            return None
        self._is_sent = True
        return self.batches[0].commit

    def committed(self) -> list[Held]:
        self._is_sent = False
        return [effect for effect, _ in self.batches.popleft().held]

    def failed(self) -> list[Effect]:
        """The later entries build on the lost ones, so they are dropped too. None was shown."""
        batches, self.batches, self._is_sent = self.batches, deque(), False
        return [effect for batch in batches for _, effect in batch.held if effect is not None]
