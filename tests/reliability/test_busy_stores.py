"""A store that is blocked or busy delays only what has to be committed."""

import os
import signal
import time
from contextlib import closing, contextmanager

import apsw
import psycopg
import pytest

from tests.reliability.logs import answers, endings, faults
from tests.reliability.puppet import Turn, output
from tests.support.editor import PATIENCE, adapter_command

CANCEL_GRACE_SECONDS = 5
REQUESTS = {
    "fs/read_text_file": ({"path": "/notes.txt"}, {"content": "text"}),
    "fs/write_text_file": ({"path": "/notes.txt", "content": "text"}, {}),
    "terminal/create": ({"command": "make"}, {"terminalId": "1"}),
}
LOCKS = ["SQLite locked", "postgres locked"]


@contextmanager
def stopped(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


@contextmanager
def sqlite_locked(directory):
    with closing(apsw.Connection(str(directory / "sessions.db"))) as database:
        database.set_busy_timeout(PATIENCE * 1000)
        database.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def postgres_locked(url):
    with psycopg.connect(url) as connection:
        connection.execute("LOCK TABLE events IN EXCLUSIVE MODE")
        yield


@pytest.fixture(params=[*LOCKS, "postgres stopped"])
def blockable(request, start, stage, directory):
    """An editor, and a context manager in which its store takes no write."""
    if request.param == "SQLite locked":
        store, blocked = directory, lambda: sqlite_locked(directory)
    else:
        cluster = request.getfixturevalue("cluster")
        store = cluster.fresh_url()
        blocked = {
            "postgres locked": lambda: postgres_locked(store),
            "postgres stopped": lambda: stopped(*cluster.connections(store)),
        }[request.param]
    editor = start(adapter_command(store, agent=stage.command))
    editor.initialize()
    return editor, blocked


def ask_the_editor(session, turn, stage):
    """Several round trips, so that the adapter has taken up all that was sent before them."""
    for method, (params, result) in REQUESTS.items():
        session.editor.answers[method] = result
        turn.agent.send(turn.asks(method, method, **params))
        assert stage.take(id=method)["result"] == result


def test_requests_and_cancels_pass_a_blocked_store(blockable, stage):
    editor, blocked = blockable
    writing, other = editor.new(), editor.new()
    turn, other_turn = Turn(writing, stage), Turn(other, stage)
    with blocked():
        turn.agent.send(turn.says("Waiting."))
        ask_the_editor(other, other_turn, stage)
        for session, own in [(writing, turn), (other, other_turn)]:
            session.cancel()
            assert stage.take("session/cancel")["params"] == {"sessionId": own.own_id}
            own.agent.send(own.ending("cancelled"))
        assert writing.said() == ""
    for own in (turn, other_turn):
        assert editor.result(own.request) == {"stopReason": "cancelled"}
    assert answers(writing.events()) == [writing.said()] == ["Waiting."]
    assert faults(writing.events()) == []


@pytest.mark.parametrize("blockable", LOCKS, indirect=True)
def test_other_sessions_are_read_while_a_write_waits(blockable, stage):
    editor, blocked = blockable
    writing, idle, closed = editor.new(), editor.new(), editor.new()
    for session in (idle, closed):
        turn = Turn(session, stage)
        turn.finish(turn.says("Quokka"))
    closed.call("session/close")
    turn = Turn(writing, stage)
    with blocked():
        turn.agent.send(turn.says("Waiting."))
        for session in (idle, closed):
            assert answers(session.events()) == ["Quokka"]
        assert len(editor.call("session/list")["sessions"]) == 3
        assert len(editor.call("session.search", query="quokka")["hits"]) == 2
    turn.finish()
    assert writing.said() == "Waiting."


@pytest.mark.parametrize("how", ["SIGTERM", "end of input"])
def test_the_adapter_ends_while_its_store_is_blocked(blockable, stage, how):
    editor, blocked = blockable
    session = editor.new()
    turn = Turn(session, stage)
    with blocked():
        turn.agent.send(turn.says("Waiting."))
        if how == "SIGTERM":
            editor.process.terminate()
        else:
            editor.process.stdin.close()
        editor.process.wait(PATIENCE / 2)  # well before a write would give up by itself
    assert session.said() == ""


@pytest.mark.parametrize("blockable", LOCKS, indirect=True)
def test_an_agent_that_obeys_a_cancel_outlives_a_blocked_store(blockable, stage):
    editor, blocked = blockable
    obey_a_cancel_during(blocked, editor.new(), stage)


def test_an_agent_that_obeys_a_cancel_outlives_a_suspended_adapter(staged, stage):
    session, _ = staged
    obey_a_cancel_during(lambda: stopped(session.editor.process.pid), session, stage)


def obey_a_cancel_during(stall, session, stage):
    turn = Turn(session, stage)
    session.cancel()
    stage.take("session/cancel")
    with stall():
        turn.agent.send(turn.says("Stopping."))
        time.sleep(0.5)
        turn.agent.send(turn.ending("cancelled"))
        time.sleep(CANCEL_GRACE_SECONDS + 0.5)
    assert session.editor.result(turn.request) == {"stopReason": "cancelled"}
    again = Turn(session, stage)
    again.finish()
    assert (again.agent, again.own_id) == (turn.agent, turn.own_id)
    assert endings(session.events()) == ["aborted", "completed"]


@pytest.mark.parametrize("job", ["session.search", "session.fork"])
def test_a_turn_goes_on_during_a_big_job_of_its_own_window(window, stage, job):
    editor = window(agent=stage.command)
    big, session = editor.new(), editor.new()
    turn = Turn(big, stage)
    content = output("abc bcd " * 20_000)  # the index cannot tell that "abcd" is not in it
    done = {"title": "Read", "status": "completed", "content": content}
    turn.finish(*(turn.calls(f"call-{n}", **done) for n in range(100)))
    editor.received.clear()

    def overtakes_the_job():
        turn = Turn(session, stage)
        request = editor.start(job, query="abcd") if job == "session.search" else big.start(job)
        ask_the_editor(session, turn, stage)
        if job == "session.search":  # a fork may hold the write lock
            since = editor.mark()
            turn.agent.send(turn.says("More."))
            editor.wait_until(lambda: session.said(since))
        session.cancel()
        stage.take("session/cancel")
        passed = editor.mark()
        turn.agent.send(turn.ending("cancelled"))
        editor.result(turn.request)
        editor.result(request)
        return editor.received.index(editor.response(request)) >= passed

    # The job may win a race. An adapter that waits for it lets it win every one.
    assert any(overtakes_the_job() for _ in range(8))
