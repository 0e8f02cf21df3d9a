"""Check a stored log against itself. It only reads, so it is safe beside live windows."""

from collections import defaultdict
from collections.abc import Iterator

from acp_adapter.archive.jsonl import still_there
from acp_adapter.archive.pairs import Pairings
from acp_adapter.plugin.registrations import HOST_UNITS
from acp_adapter.store.base import Store
from acp_adapter.store.errors import StoreError
from acp_adapter.store.records import Checkpoint, SessionInfo
from acp_adapter.store.rows import Row
from acp_projections import Event, Fold, Registry
from acp_projections.frozen import same
from acp_wire.codec import Json, as_object, dumps, loads_trusted

_MOST_PROBLEMS = 20
_BELOW_ANY_SEQ = -(2**62)


def problems_of(store: Store, info: SessionInfo, units: Registry) -> list[str]:
    found: list[str] = []
    try:
        for problem in _problems(store, info, units):
            if len(found) == _MOST_PROBLEMS:
                found.append("there is more, which is not listed")
                break
            found.append(problem)
    except StoreError as error:
        found.append(f"it cannot be read. {error.message}")
    except (TypeError, ValueError):  # SQLite lets any column hold any type
        found.append("it cannot be read: a row has a value of the wrong type")
    return found if not found or still_there(store, info) else []


def _problems(store: Store, info: SessionInfo, units: Registry) -> Iterator[str]:
    # Checkpoints first: a live window may move both on, and the log always leads.
    checkpoints = store.checkpoints(info.key)
    last = store.last_seq(info.key)
    if last + 1 < info.inherited:
        yield f"it ends at seq {last}, but was made with {info.inherited} events"
    yield from _row_problems(store, info, last)

    versions = {unit.key: unit.state_version for unit in units}
    due = defaultdict[int, list[Checkpoint]](list)
    for checkpoint in checkpoints:
        if not checkpoint.is_intact(info.key):
            yield f"checkpoint {checkpoint.key} fails its checksum"
        elif checkpoint.seq > last:
            yield f"checkpoint {checkpoint.key} is of seq {checkpoint.seq}, past the log's end"
        elif versions.get(checkpoint.key) == checkpoint.version:
            due[checkpoint.seq].append(checkpoint)

    fold, pairings = Fold(units), Pairings()
    for row in store.salvaged_rows(info.key, 0, last, lambda first, last: None):
        if len(events := row.events()) != (row.run or 1):
            yield f"seq {row.seq}: its row does not hold the events that it should"
            continue
        for event in events:
            if (members := _sound(event, row)) is None:
                yield f"seq {event.seq}: it is no event, or not the one that its row names"
            else:
                for fault in (*pairings.faults(members), *_fold_faults(fold, event)):
                    yield f"seq {event.seq}: {fault}"
            for checkpoint in due.pop(event.seq, ()):
                if not _agrees(checkpoint, fold):
                    yield f"seq {event.seq}: checkpoint {checkpoint.key} differs from a fresh fold"


def _row_problems(store: Store, info: SessionInfo, last: int) -> list[str]:
    """Backwards, because reading forwards steps over a row that lies within another's run."""
    after, found = last + 1, []

    def take(first: int, last: int) -> None:
        nonlocal after
        if last >= after:
            found.append(f"seq {after} is there twice")
        elif last + 1 < after:
            found.append(f"{_seqs(last + 1, after - 1)} missing")
        after = first

    def take_damaged(first: int, last: int) -> None:
        found.append(f"{_seqs(first, last)} not as written: the checksum fails")
        take(first, min(last, after - 1))

    for row in store.salvaged_rows(info.key, _BELOW_ANY_SEQ, last, take_damaged, backward=True):
        take(row.seq, row.last)
    if after:
        found.append(f"{_seqs(0, after - 1)} missing" if after > 0 else f"it starts at seq {after}")
    return found


def _seqs(first: int, last: int) -> str:
    return f"seq {first} is" if first == last else f"seqs {first} to {last} are"


def _sound(event: Event, row: Row) -> Json | None:
    try:
        members = as_object(loads_trusted(event.encoded))
    except ValueError:
        return None
    stamp = members.get("seq"), members.get("time"), members.get("type")
    is_sound = stamp == (event.seq, row.time, row.type) and isinstance(members.get("data"), dict)
    return members if is_sound else None


def _fold_faults(fold: Fold, event: Event) -> list[str]:
    """A plugin's unit that fails costs only its key, but no session opens without the host's."""
    failed = [unit for unit in fold.advance(event) if unit in HOST_UNITS and unit.key not in fold]
    return [f"this {event.type} is malformed ({fold.failures[unit.key]})" for unit in failed]


def _agrees(checkpoint: Checkpoint, fold: Fold) -> bool:
    if checkpoint.key not in fold:
        return False
    try:
        saved = loads_trusted(checkpoint.state)
    except ValueError:
        return False
    return same(saved, loads_trusted(dumps(fold.state(checkpoint.key))))
