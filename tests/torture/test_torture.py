import copy
import tempfile
from functools import partial

import pytest

from tests.support.editor import of_type
from tests.torture.ledger import Ledger
from tests.torture.run import Run


def test_nothing_is_lost_when_adapters_and_agents_are_killed_at_random(store, tmp_path, request):
    new_store = partial(tempfile.mkdtemp, dir=tmp_path)
    if "://" in store:
        new_store = request.getfixturevalue("cluster").fresh_url
    run = Run(new_store, tmp_path, kills=24, seed=1, kills_a_round=20)
    assert run.perform() == []
    assert run.kills.total() == 24
    assert run.turns


def without(type):
    """As if the event had never been written: the others close ranks."""

    def damage(events):
        events.remove(of_type(events, type)[-1])
        for seq, event in enumerate(events):
            event["seq"] = seq

    return damage


def twice(type):
    return lambda events: events.append({**of_type(events, type)[-1], "seq": len(events)})


def repaired(events):
    of_type(events, "turn/end")[-1]["data"]["reason"]["kind"] = "interrupted"


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_the_audit_finds_each_kind_of_loss(window):
    session = window().new()
    session.call("session.subscribe")
    session.prompt("say <word>\ntool read File")
    session.command("/help")
    whole = session.events()

    def problems_after(damage):
        ledger, events = Ledger(), copy.deepcopy(whole)
        ledger.take_connection(session.editor.received)
        ledger.sessions[session.id].answered.add("<word>")
        damage(events)
        ledger.audit(session.id, events)
        return "\n".join(ledger.problems)

    assert problems_after(lambda events: None) == ""
    for damage, problem in [
        (lambda events: events.pop(3), "a gap or a duplicate"),
        (lambda events: events.pop(), "events were shown and are not in the log"),
        (without("assistant/message"), "chunks were shown and are not in the log"),
        (without("user/message"), "prompts were shown and are not in the log"),
        (without("tool/result"), "has no tool/result"),
        (without("turn/end"), "not each opened and closed once"),
        (twice("command/done"), "comes twice"),
        (twice("assistant/message"), "differ from the stream"),
        (repaired, "a live owner's turn was repaired"),
    ]:
        assert problem in problems_after(damage)
