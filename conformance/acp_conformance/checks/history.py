"""The log, as `session.history` and its neighbours serve it."""

import json
import time
import uuid

from acp_conformance.check import Group
from acp_conformance.expect import ABSENT, TEXT, Json, Where, expect, including
from acp_conformance.rig import Rig
from acp_conformance.session import (
    Session,
    assistant_message,
    chunk,
    event,
    of_type,
    seqs,
    text_block,
    turn_end,
)

group = Group("history", "extension")

DAY_MS = 86_400_000
MESSAGES = ("user/message", "assistant/message")


def three_turns(rig: Rig) -> Session:
    session = rig.session()
    for script in ("stream 3", "say two\ntool read Look\nsay three", "say four"):
        session.prompt(script)
    session.append("x/last")
    return session


@group.check("empty", "A new session has an empty log.")
def empty(rig: Rig) -> None:
    expect("the page", rig.session().history(), {"events": [], "hasMore": False})


@group.check("envelope", "Events come oldest first, with `seq` from 0 and `time` in milliseconds.")
def envelope(rig: Rig) -> None:
    events = three_turns(rig).events()
    now = time.time() * 1000
    recent = Where("about now, in ms", lambda at: type(at) is int and abs(at - now) < DAY_MS)
    expect("the events", events, including(event("turn/start")))
    shapes = [{"seq": n, "time": recent, "type": TEXT, "data": {}} for n in range(len(events))]
    expect("the events", events, shapes)


@group.check("turn", "A turn is logged as its start, the prompt, the stream, the message, its end.")
def turn(rig: Rig) -> None:
    session = rig.session()
    session.prompt("stream 2")
    prompt = event(
        "user/message", role="user", content=[text_block("stream 2")], source={"kind": "user"}
    )
    logged = including(
        event("turn/start", turn=1),
        prompt | {"surfaceOp": "append"},
        event("acp/update", update=chunk("w0 ")),
        event("acp/update", update=chunk("w1 ")),
        assistant_message("w0 w1 ", turn=1) | {"surfaceOp": "append"},
        event("turn/end", turn=1, reason={"kind": "completed"}),
    )
    expect("the log", session.events(), logged)


@group.check(
    "surrogates", "A message joins the halves of a surrogate pair, and mends one that stays alone."
)
def surrogates(rig: Rig) -> None:
    session = rig.session()
    pieces = ["smile \ud83d", "\ude00 alone \ud83d"]
    session.prompt("\n".join(f"update {json.dumps(chunk(piece))}" for piece in pieces))
    messages = of_type(session.events(), "assistant/message")
    expect("the messages", messages, [assistant_message("smile \U0001f600 alone \ufffd")])


@group.check("turn-end", "`turn/end` says why: `max-tokens`, `blocked`, `error` or `aborted`.")
def reasons(rig: Rig) -> None:
    session = rig.session()
    for script in ("stop max_tokens", "stop refusal", "fail -32000"):
        rig.server.response(session.start_prompt(script))
    session.cancel(session.hold_turn())
    ends = [turn_end(kind) for kind in ("max-tokens", "blocked", "error", "aborted")]
    expect("the turns' ends", of_type(session.events(), "turn/end"), ends)


@group.check("tool-calls", "Each tool call has one `tool/call` and one `tool/result` in its turn.")
def tool_calls(rig: Rig) -> None:
    session = rig.session()
    session.prompt("tool read Finished\nstart-tool execute Left open")
    events = of_type(session.events(), "tool/call", "tool/result", "turn/end")
    types = ["tool/call", "tool/result", "tool/call", "tool/result", "turn/end"]
    expect("the events' types", [item["type"] for item in events], types)
    for call, result in (events[0:2], events[2:4]):
        source = {"callId": call["data"]["callId"]}
        expect("a call's result", result, event("tool/result", message={"source": source}))


@group.check("max-messages", "A page starts at the oldest of the last `maxMessages` messages.")
def max_messages(rig: Rig) -> None:
    session = three_turns(rig)
    log = session.events()
    page = session.history(maxMessages=3)
    start = of_type(log, *MESSAGES)[-3]["seq"]
    expect("the page's seqs", seqs(page["events"]), seqs(log[start:]))
    expect("the page", page, {"events": log[start:], "hasMore": True})


@group.check("paging", "Paging back by `beforeSeq` until `hasMore` is false gives each event once.")
def paging(rig: Rig) -> None:
    session = three_turns(rig)
    log = session.events()
    for size in (1, 2, 5):
        page = session.history(maxMessages=size)
        joined: list[Json] = page["events"]
        while page["hasMore"] and len(joined) <= len(log):
            page = session.history(maxMessages=size, beforeSeq=page["events"][0]["seq"])
            joined = page["events"] + joined
        expect(f"the seqs from pages of {size}", seqs(joined), seqs(log))
        expect(f"the events from pages of {size}", joined, log)


@group.check("no-stream", "`stream: false` leaves out only the `acp/update` events that settled.")
def no_stream(rig: Rig) -> None:
    session = rig.session()
    session.prompt("stream 3")
    settled = session.events()
    running = session.hold_turn()
    log, page = session.events(), session.history(stream=False)
    session.cancel(running)
    kept = [e for e in log if e["type"] != "acp/update" or e["seq"] >= len(settled)]
    expect("the page's seqs", seqs(page["events"]), seqs(kept))


@group.check("spellings", "An extension method also answers with a leading `_`.")
def underscore_prefix(rig: Rig) -> None:
    session = rig.session()
    session.call("_session.append", type="x/note", data={})
    expect("_session.history", session.call("_session.history"), session.history())
    expect("_command.execute", session.call("_command.execute", line="no"), {"matched": False})


@group.check("no-agent", "The log is served with no agent, no `initialize` and no `session/load`.")
def no_agent(rig: Rig) -> None:
    session = three_turns(rig)
    reader = session.on(rig.bare)
    expect("the log", reader.events(), session.events())
    reader.append("x/bare")
    expect("the last event", reader.events()[-1], event("x/bare"))


@group.check("append", "`session.append` logs any type under `x/` as given, and not a turn's own.")
def append(rig: Rig) -> None:
    session = rig.session()
    data = {"text": "line\nbreak \u2028 \U0001f600", "list": [1, 2.5, None, {"ok": True}]}
    expect("the reply", session.call("session.append", type="x/note", data=data), {"seq": 0})
    session.refuses(-32602, "session.append", type="turn/start", data={"turn": 1})
    expect("the log", session.events(), [event("x/note", **data) | {"surfaceOp": ABSENT}])


@group.check("expect-seq", "An append whose `expectSeq` is stale gets 409 and writes nothing.")
def expect_seq(rig: Rig) -> None:
    session = rig.session()
    first = session.append("x/one")
    session.call("session.append", type="x/two", data={}, expectSeq=first)
    session.refuses(409, "session.append", type="x/three", data={}, expectSeq=first)
    expect("the log", session.events(), [event("x/one"), event("x/two")])


@group.check("search", "`session.search` finds a word of a message, and names its event.")
def search(rig: Rig) -> None:
    session = rig.session()
    word = "w" + uuid.uuid4().hex
    session.prompt(f"title Found\nsay {word}")
    messages = seqs(of_type(session.events(), *MESSAGES))
    seq = Where(f"one of {messages}", messages.__contains__)
    hits = including({"sessionId": session.id, "seq": seq, "title": "Found", "snippet": TEXT})
    expect("the result", rig.server.call("session.search", query=word), {"hits": hits})


@group.check("context", "`context.set` is logged, and its text reaches the agent with a prompt.")
def context(rig: Rig) -> None:
    session = rig.session()
    session.call("context.set", section="editor", text="The cursor is in main.py")
    logged = event("context/set", section="editor", text="The cursor is in main.py")
    expect("the log", session.events(), including(logged))
    expect("the times the agent was told", session.prompt("recall").count("in main.py"), 1)
