"""The properties that the design rests on, over random logs in a real store."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from acp_adapter.session import history
from acp_adapter.session.throttle import Throttle
from acp_adapter.store.records import Checkpoint
from acp_projections import Fold
from tests.support.logs import COMMITS, commit

NEVER = Throttle(10**9, 10**9)
few = settings(max_examples=40)


def opened(sessions, id, throttle=NEVER):
    """With no repair: random logs are not well paired."""
    return sessions.open(id, throttle)


def states(fold):
    return {cell.unit.key: cell.state for cell in fold.cells()}


def folded_at_once(session):
    fold = Fold(session.plugins.units)
    for event in session.events(0, session.last_seq):
        fold.advance(event)
    assert not fold.failures
    return fold


def test_folding_in_any_split_across_processes_equals_folding_at_once(process):
    processes = process(), process()

    @few
    @given(COMMITS, st.data())
    def check(commits, data):
        id = processes[0].create()
        windows = [opened(sessions, id, Throttle(3, 10**9)) for sessions in processes]
        for events in commits:
            commit(data.draw(st.sampled_from(windows)), events)
        for session in (*windows, opened(processes[0], id)):
            session.refresh()
            assert states(session.fold) == states(folded_at_once(session))

    check()


def test_a_baseline_plus_later_changes_equals_a_fresh_fold(process):
    writing, reading = process(), process()

    class Client:
        def __init__(self, session):
            list(session.take_appended())
            block = json.loads(history.baseline(session, None))
            self.known = {key: (block["asOfSeq"], value) for key, value in block["values"].items()}

        def committed(self, commit):
            for change in commit.changes:
                assert change.seq > self.known[change.key][0]
                self.known[change.key] = change.seq, change.value

    @few
    @given(COMMITS, COMMITS)
    def check(before, after):
        writer = opened(writing, writing.create())
        for events in before:
            commit(writer, events)
        sessions = writer, opened(reading, writer.session_id)
        clients = [Client(session) for session in sessions]
        for events in after:
            commit(writer, events)
        for session, client in zip(sessions, clients, strict=True):
            session.refresh()
            for appended in session.take_appended():
                client.committed(appended)
            values = {key: value for key, (_, value) in client.known.items()}
            assert values == folded_at_once(session).values()

    check()


def test_pages_tile_the_log_for_any_page_size(process, monkeypatch):
    sessions = process()

    @few
    @given(COMMITS, st.integers(1, 5), st.integers(1, 9), st.integers(1, 900), st.booleans())
    def check(commits, max_messages, max_events, max_bytes, stream):
        monkeypatch.setattr(history, "MAX_PAGE_EVENTS", max_events)
        monkeypatch.setattr(history, "MAX_PAGE_BYTES", max_bytes)
        session = opened(sessions, sessions.create())
        for events in commits:
            commit(session, events)
        tiled, page = [], {"hasMore": True}
        while page["hasMore"]:
            before = tiled[0]["seq"] if tiled else None
            page = json.loads(history.page(session, before, max_messages, stream, None))
            assert len(page["events"]) <= max_events
            assert sum(e["type"].endswith("/message") for e in page["events"]) <= max_messages
            tiled = page["events"] + tiled
        log = [event.to_json() for event in session.events(0, session.last_seq)]
        ends = [e["seq"] for e in log if e["type"] in ("assistant/message", "turn/end")]
        hidden = -1 if stream else max(ends, default=-1)
        assert tiled == [e for e in log if e["type"] != "acp/update" or e["seq"] > hidden]

    check()


def test_dropping_ageing_or_corrupting_checkpoints_changes_no_value(process):
    sessions = process()
    store = sessions.store

    @few
    @given(COMMITS.filter(len), st.data())
    def check(commits, data):
        session, versions = opened(sessions, sessions.create()), []
        key = session.info.key
        for events in commits:
            commit(session, events)
            session.checkpoint()
            versions.append({row.key: row for row in store.checkpoints(key)})
        tampered = []
        for name, row in versions[-1].items():
            wrong = [
                data.draw(st.sampled_from(versions))[name],
                row._replace(state=b'"wrong"'),
                row._replace(state=b"\xff{"),
                row._replace(seq=row.seq - 1),
                Checkpoint.sealed(key, name, row.version + 1, row.seq, b'"wrong"'),
                Checkpoint.sealed(key, name, row.version, row.seq + 1, b'"wrong"'),
            ]
            tampered.append(data.draw(st.sampled_from(wrong)))
        store.save_checkpoints(key, tampered)
        assert states(opened(sessions, session.session_id).fold) == states(session.fold)
        store.execute("DELETE FROM checkpoints WHERE session = ?", (key,))
        assert states(opened(sessions, session.session_id).fold) == states(session.fold)

    check()
