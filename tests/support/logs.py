"""Random logs, as `(type, data, surfaceOp)`, that move every built-in unit."""

from hypothesis import strategies as st

from acp_projections.event_types import Draft

WORDS = st.sampled_from(["a", "b", "off", ""])
SMALL = st.integers(1, 3)


def _event(type, op=None, **members):
    return st.fixed_dictionaries(members).map(lambda data: (type, data, op))


def _blocks(text):
    return [{"type": "text", "text": text}]


_GOAL = st.fixed_dictionaries(
    {
        "id": WORDS,
        "revision": SMALL,
        "objective": WORDS,
        "phase": st.just("active"),
        "maxGoalRounds": SMALL,
    }
)
EVENTS = st.one_of(
    _event("session/title", title=WORDS),
    _event(
        "todo/write",
        todos=st.lists(WORDS.map(lambda w: {"content": w, "status": "pending"}), max_size=2),
    ),
    _event("plan/mode", active=st.booleans()),
    _event("command/run", commandId=WORDS, name=st.just("plan"), args=WORDS),
    _event("command/done", commandId=WORDS),
    _event("goal/change", goal=_GOAL, roundsStarted=SMALL, createdAt=SMALL, updatedAt=SMALL),
    _event("goal/change", operation=st.just("clear")),
    _event("permission/preset", preset=st.sampled_from(["read-only", "allow-all", "other"])),
    _event("request/header", header=WORDS.map(lambda word: {"config": {"model": word}})),
    _event("request/context", provider=WORDS, model=WORDS),
    _event("usage/report", used=SMALL, size=SMALL),
    _event("context/set", section=WORDS, text=WORDS),
    _event("turn/start", turn=SMALL),
    _event("turn/end", turn=SMALL),
    _event("permission/asked", id=WORDS),
    _event("permission/decided", id=WORDS),
    _event("user/message", "append", content=WORDS.map(_blocks), source=st.just({"kind": "user"})),
    _event("assistant/message", "append", message=WORDS.map(lambda w: {"content": _blocks(w)})),
    _event("acp/update", update=st.just({"sessionUpdate": "usage_update"})),
    SMALL.map(lambda count: ("chunks", [b'{"sessionUpdate":"agent_message_chunk"}'] * count, None)),
)
COMMITS = st.lists(st.lists(EVENTS, min_size=1, max_size=4), max_size=12)


def commit(session, events):
    with session.write() as log:
        for type, data, op in events:
            if type == "chunks":
                log.add_chunks(data)
            else:
                log.add(Draft(type, data, op))
