"""Appending and reading, on both stores."""

import random

import pytest

from acp_adapter.store.base import PAGE_BYTES, PAGE_ROWS
from acp_adapter.store.erasure import erase_hidden
from acp_adapter.store.errors import StoreError
from acp_adapter.store.packer import pack
from acp_adapter.store.records import Checkpoint
from acp_adapter.store.rows import Row, events_of
from tests.store.logs import append, chunks, event, new_log, said, seqs, whole


def test_empty_log_ends_before_zero(ours):
    key = new_log(ours)
    assert (ours.last_seq(key), whole(ours, key)) == (-1, [])


def test_rows_come_back_byte_for_byte_in_another_window(ours, theirs):
    torn = Row.new(4, 2**53, "acp/update", {"update": {"text": "\ud83d\x00%s?"}})
    rows = [said(0, "héllo \x00 世界"), chunks(1, 3), torn]
    key = new_log(ours, rows)
    assert whole(theirs, key) == rows
    pack(ours, key)
    assert whole(theirs, key) == rows


@pytest.mark.parametrize("packed", [(), (700, 1500), (1500, 9999)], ids=["none", "some", "all"])
def test_every_range_gives_exactly_its_events(ours, packed):
    draw, rows, seq = random.Random(1), [], 0
    for _ in range(3 * PAGE_ROWS):
        rows.append(chunks(seq, draw.randint(1, 9)) if draw.random() < 0.5 else event(seq))
        seq = rows[-1].last + 1
    key = new_log(ours, rows)
    for through in packed:
        pack(ours, key, through)
    assert ours.last_seq(key) == seq - 1
    encoded = [event.encoded for event in events_of(rows)]
    for _ in range(40):
        first = draw.randrange(seq + 2)
        last = first + draw.choice([-1, 0, 1, 5, seq])
        forward = list(ours.rows(key, first, last))
        settled = [row for row in rows if not row.run and first <= row.seq <= last]
        assert [event.encoded for event in events_of(forward)] == encoded[first : last + 1]
        assert list(ours.rows(key, first, last, backward=True)) == forward[::-1]
        assert list(ours.rows(key, first, last, settled=True)) == settled
        assert list(ours.rows(key, first, last, settled=True, backward=True)) == settled[::-1]


def test_events_bigger_than_a_page_are_read_whole(ours):
    rows = [event(seq, text="x" * (PAGE_BYTES * seq // 2)) for seq in range(5)]
    key = new_log(ours, rows)
    assert whole(ours, key) == rows
    assert list(ours.rows(key, 0, 4, backward=True)) == rows[::-1]


@pytest.mark.parametrize("type", ["x/\x00", "x/\ud83d", 'x/{"a",b}\\', "NULL"])
def test_any_type_is_kept(ours, type):
    row = Row.unchanged({"seq": 0, "time": 1, "type": type, "data": {}})
    [stored] = events_of(whole(ours, new_log(ours, [row])))
    assert stored.to_json()["type"] == type


def test_time_beyond_64_bits_is_a_store_error(ours):
    with pytest.raises(StoreError):
        new_log(ours, [event(0, time=2**70)])
    assert ours.info("s") is None


def test_transaction_sees_its_own_appends_and_others_do_not(ours, theirs):
    key = new_log(ours)
    with ours.transaction(key):
        assert ours.last_seq(key) == -1
        ours.append(key, [chunks(0, 3)])
        assert (ours.last_seq(key), theirs.last_seq(key)) == (2, -1)
    assert theirs.last_seq(key) == 2


def test_failed_transaction_leaves_nothing_of_its_nested_ones(ours):
    def give_up():
        with ours.transaction(durable=True):
            append(ours, new_log(ours), event(0))
            raise KeyError

    with pytest.raises(KeyError):
        give_up()
    assert list(ours.every_session()) == []


def test_taken_seq_fails_the_transaction_and_the_next_one_works(ours):
    key = new_log(ours, [event(0)])
    with pytest.raises(StoreError):
        append(ours, key, event(1), event(0))
    append(ours, key, chunks(1, 2))
    assert seqs(whole(ours, key)) == [0, 1, 2]


def test_copy_reads_one_log_while_it_writes_another(ours):
    rows = [said(seq, f"line {seq}") for seq in range(2 * PAGE_ROWS + 7)]
    parent = new_log(ours, rows)
    with ours.transaction():
        copy = ours.create("copy", "/project", 5, "s", len(rows)).key
        ours.append(copy, ours.rows(parent, 0, len(rows) - 1))
        append(ours, copy, event(len(rows)))
    ours.delete(parent)
    assert whole(ours, copy) == [*rows, event(len(rows))]
    assert (ours.info("copy").parent, ours.info("copy").inherited) == ("s", len(rows))


def test_lone_run_loses_a_seq_that_is_taken(ours, theirs):
    key = new_log(ours)
    assert ours.try_append(key, chunks(0, 3))
    assert not theirs.try_append(key, chunks(0, 1))
    assert theirs.try_append(key, chunks(3, 1))
    assert seqs(whole(ours, key)) == [0, 1, 2, 3]


def test_deleted_log_takes_no_more_events(ours, theirs):
    key = new_log(ours)
    theirs.delete(key)
    assert not ours.try_append(key, chunks(0, 1))
    erase_hidden(theirs)
    with pytest.raises(StoreError):
        append(ours, key, event(0))
    assert whole(ours, key) == []


def test_checkpoint_replaces_the_one_of_its_key(ours, theirs):
    key = new_log(ours)
    old, kept, new = (
        Checkpoint.sealed(key, name, 1, seq, b"\x00\xff") for seq, name in enumerate("aba")
    )
    ours.save_checkpoints(key, [old, kept])
    ours.save_checkpoints(key, [new])
    ours.save_checkpoints(key, [])
    found = sorted(theirs.checkpoints(key))
    assert found == [new, kept]
    assert found[0].is_intact(key)
    assert not found[0].is_intact(key + 1)
    assert not found[0]._replace(state=b"{}").is_intact(key)
