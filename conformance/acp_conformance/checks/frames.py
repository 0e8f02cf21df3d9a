"""Subscriptions, and the order of their frames."""

from acp_conformance.check import Group
from acp_conformance.expect import Where, expect, including
from acp_conformance.rig import Rig
from acp_conformance.session import STANDARD_KEYS, Session, seqs

group = Group("frames", "extension")

BUSY_TURN = "todos One\ntitle Busy\nstream 5\nusage 1 10\ntool read Look\ntodos One, Two"


def subscribed(rig: Rig, **params: object) -> Session:
    session = rig.session()
    session.call("session.subscribe", **params)
    return session


@group.check("subscribed-first", "The first extension call subscribes, before it acts.")
def subscribed_first(rig: Rig) -> None:
    session = rig.session()
    session.drain_frames()
    opening = [
        {"method": "session/subscribed", "params": {"lastSeq": -1}},
        {"method": "session/event", "params": {"event": {"seq": 0}}},
    ]
    expect("the frames", session.frames(), opening)


@group.check("only-on-request", "A session named in no extension call sends no frames.")
def only_on_request(rig: Rig) -> None:
    session = rig.session()
    session.prompt(BUSY_TURN)
    expect("the frames", session.frames(), [])


@group.check("events", "Each event after `lastSeq` comes once, in order, as history has it.")
def events(rig: Rig) -> None:
    session = rig.session()
    session.prompt("say before")
    last_seq = session.call("session.subscribe")["lastSeq"]
    expect("lastSeq", last_seq, session.events()[-1]["seq"])
    session.prompt(BUSY_TURN)
    end = session.drain_frames()
    expect("the frames' seqs", seqs(session.framed_events()), [*range(last_seq + 1, end + 1)])
    expect("the frames' events", session.framed_events(), session.events()[last_seq + 1 :])


@group.check("catch-up", "`afterSeq` brings the events since then, and no values.")
def catch_up(rig: Rig) -> None:
    session = rig.session()
    session.prompt(BUSY_TURN)
    session.call("session.subscribe", afterSeq=2)
    end = session.drain_frames()
    expect("the frames' seqs", seqs(session.framed_events()), [*range(3, end + 1)])
    expect("the projection frames", session.framed("session/projection"), [])


@group.check("order", "A projection frame comes after the event that changed it.", "todos")
def order(rig: Rig) -> None:
    session = subscribed(rig)
    session.prompt(BUSY_TURN)
    session.drain_frames()
    expect("the projection frames", session.framed("session/projection"), including({}))
    seen = []
    for frame in session.frames():
        if frame["method"] == "session/event":
            seen.append(frame["params"]["event"]["seq"])
        elif frame["method"] == "session/projection":
            sent = Where(f"the seq of an event already sent, up to {seen[-1:]}", seen.__contains__)
            expect("a projection frame", frame["params"], {"seq": sent})


@group.check(
    "baseline", "A tail page plus later frames gives a later page's values.", "projections"
)
def baseline(rig: Rig) -> None:
    session = rig.session()
    block = session.history()["projections"]
    values = block["values"]
    versions = dict.fromkeys(values, block["asOfSeq"])
    session.prompt(BUSY_TURN)
    session.drain_frames()
    for frame in session.framed("session/projection"):
        if frame["seq"] > versions[frame["key"]]:
            values[frame["key"]], versions[frame["key"]] = frame["value"], frame["seq"]
    later = {key: value for key, value in session.values().items() if key in STANDARD_KEYS}
    expect("the client's values", values, later)


@group.check(
    "unchanged", "An event that changes no value brings no projection frame.", "projections"
)
def unchanged(rig: Rig) -> None:
    session = subscribed(rig)
    session.append("x/changes-no-value")
    session.drain_frames()
    expect("the projection frames", session.framed("session/projection"), [])


@group.check("narrowed", "`events` and `keys` narrow a subscription.", "todos")
def narrowed(rig: Rig) -> None:
    settled = subscribed(rig, events="settled")
    settled.prompt("stream 3")
    settled.drain_frames()
    kept = [item for item in settled.events() if item["type"] != "acp/update"]
    expect("the settled events' seqs", seqs(settled.framed_events()), seqs(kept))

    quiet = subscribed(rig, events="none", keys=["todos"])
    quiet.prompt(BUSY_TURN)
    quiet.wait("session/projection", seq=quiet.append("todo/write", todos=[]))
    expect("the event frames", quiet.framed_events(), [])
    keys = {frame["key"] for frame in quiet.framed("session/projection")}
    expect("the frames' keys", sorted(keys), ["todos"])


@group.check("spelling", "Frames have a leading `_` if the call that subscribed had one.")
def underscore_prefix(rig: Rig) -> None:
    session = rig.session()
    session.call("_session.history")
    session.append("x/note")
    rig.server.wait("an event frame", {"params": {"sessionId": session.id, "event": {"seq": 0}}})
    methods = [frame["method"] for frame in session.frames()]
    expect("the frames' methods", methods, ["_session/subscribed", "_session/event"])


@group.check("unsubscribe", "After the reply to `session.unsubscribe` no frame comes.")
def unsubscribe(rig: Rig) -> None:
    session = subscribed(rig)
    session.call("session.unsubscribe")
    session.prompt(BUSY_TURN)
    since = rig.server.mark()
    # Frames have no end to wait for, so a new subscription's first frame stands in for one.
    session.call("session.subscribe")
    session.wait("session/subscribed", since)
    only_openings = [{"method": "session/subscribed"}] * 2
    expect("the frames", session.frames(), only_openings)


@group.check("deleted", "A deleted session's last frame is `session/deleted`.", "session/delete")
def deleted(rig: Rig) -> None:
    here = rig.session()
    here.append("x/note")
    there = here.on(rig.other)
    there.call("session.subscribe")
    here.call("session/delete")
    for window in (here, there):
        window.wait("session/deleted")
        window.refuses(-32002, "session.history")
        expect("the last frame", window.frames()[-1], {"method": "session/deleted"})
