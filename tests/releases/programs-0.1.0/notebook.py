"""A plugin written against release 0.1.0. It uses every part of the public plugin API."""

import copy
import json

from acp_adapter.plugin import (
    AgentRequest,
    AgentView,
    Conflict,
    Empty,
    Host,
    InvalidParams,
    Invocation,
    Json,
    Log,
    Reply,
    SessionRef,
    SessionView,
    Setting,
    Turn,
    Verdict,
    as_object,
    as_objects,
    as_text,
    content_text,
    fits,
    is_injected,
    last_value,
)
from acp_projections import (
    Change,
    DuplicateKeyError,
    Event,
    Fold,
    Registry,
    Unit,
    changed,
    freeze,
    replaced,
)


def add_note(state: Json, event: Event) -> Json:
    assert isinstance(event.seq, int)
    assert isinstance(event.time, int)
    if event.type == "note/clear":
        return replaced(state, {"texts": []})
    return changed(state, texts=[*state["texts"], as_text(event.data.get("text"))])


NOTES = Unit(
    key="notes",
    schema=list[str],
    state_version=1,
    events={"note/add", "note/clear"},
    init=lambda: {"texts": []},
    apply=add_note,
    view=lambda state: state["texts"],
)
CHUNKS = Unit(
    key="chunks",
    schema=int,
    state_version=3,
    init=lambda: 0,
    apply=lambda count, event: count + (event.type == "acp/update"),
    view=lambda count: count,
    served=False,
)
INK = last_value("ink", str, "ink/set", lambda data: data.get("colour"))


class NoteParams(SessionRef):
    text: str


def describe_agent(agent: AgentView | None) -> Json | None:
    def setting(s: Setting) -> list[object]:
        return [s.category, s.value, list(s.values), s.previous]

    return agent and {
        "name": agent.name,
        "model": agent.model,
        "settings": {s.id: setting(s) for s in agent.settings},
    }


async def note(call: Invocation) -> str:
    if not call.args:
        raise ValueError("Say what to note.")
    seq = await call.append("note/add", {"text": call.args})
    return f"note {len(call.value('notes'))} at {seq}"


async def inspect(call: Invocation) -> str:
    texts = [content_text(message["content"]) for message in call.messages()]
    seen = {
        "session": call.session_id,
        "state": copy.deepcopy(call.state("notes")),
        "chunks": call.state("chunks"),
        "agent": describe_agent(call.agent),
        "messages": [text for text in texts if not is_injected(text)],
        "commands": [command["name"] for command in call.commands()],
    }
    return json.dumps(seen)


async def recap(call: Invocation) -> str:
    reply: Reply = await call.prompt(call.args, injected=True)
    await call.replace_messages(reply.text, through=reply.seq)
    return f"{reply.stop_reason}: {reply.text}"


async def branch(call: Invocation) -> str:
    return await call.fork()


async def add(call: Invocation, params: NoteParams) -> Empty:
    if not params["text"]:
        raise InvalidParams("A note needs a text.")
    if params["text"] in call.value("notes"):
        raise Conflict("That is noted already.")
    await call.append("note/add", {"text": params["text"]})
    return {}


async def count(call: Invocation, params: SessionRef) -> int:
    assert params["sessionId"] == call.session_id
    return len(call.value("notes"))


def section(session: SessionView) -> str | None:
    return f"Write in {ink} ink." if (ink := session.value("ink")) else None


async def before_turn(turn: Turn) -> None:
    if turn.value("ink") == "gold":
        taken = [await turn.choose("model", "large"), await turn.choose("model", "huge")]
        await turn.append("note/add", {"text": f"chose {taken}"})


def decide(session: SessionView, request: AgentRequest) -> Verdict | None:
    if request.method == "fs/write_text_file" and request.params["path"].endswith(".lock"):
        return "reject" if request.changes_things and request.kind is None else None
    return {"search": "allow", "delete": "reject"}.get(request.kind)


def on_title(log: Log, event: Event) -> None:
    if event.data["title"].startswith("Noted"):
        log.append("note/add", {"text": f"title {event.data['title']}"})


def on_plan(log: Log, update: Json) -> None:
    entries = [as_text(entry.get("content")) for entry in as_objects(update.get("entries"))]
    log.append("note/add", {"text": f"plan {entries}"})


def on_settings(log: Log, before: AgentView) -> None:
    if log.agent.model != before.model:
        log.append("note/add", {"text": f"model {before.model} to {log.agent.model}"})


def on_import(log: Log) -> None:
    log.append("note/add", {"text": "imported"})


def shout(update: Json) -> Json | None:
    return None if update["title"] == "secret" else {**update, "title": update["title"].upper()}


def show_ink(ink: str | None) -> Json | None:
    return ink and {"sessionUpdate": "usage_update", "used": len(ink), "size": 77}


def describe_ink(ink: str | None) -> Json:
    options = [{"value": colour, "name": colour} for colour in ("blue", "red", "gold")]
    return {"name": "Ink", "type": "select", "currentValue": ink or "blue", "options": options}


def choose_ink(log: Log, colour: str) -> None:
    log.append("ink/set", {"colour": colour})


def setup(host: Host) -> None:
    for unit in (NOTES, CHUNKS, INK):
        host.projections.register(unit)
    host.commands.register("note", "Take a note", note, hint="text")
    host.commands.register("inspect", "Show what a handler sees", inspect)
    host.commands.register("recap", "Sum up", recap)
    host.commands.register("branch", "Fork", branch)
    host.commands.register("review", "The plugin's review", note, yields_to_agent=True)
    undo = host.commands.register("undone", "Never offered", note)
    undo()
    host.methods.register("note.add", add, params=NoteParams, result=Empty)
    host.methods.register("note.count", count, params=SessionRef, result=int)
    host.events.open("note/clear", Empty)
    host.events.open("ink/set", dict[str, str])
    host.context.register("ink", section)
    host.hooks.on_turn_start(before_turn)
    host.hooks.on_request(decide)
    host.hooks.on_event("session/title", on_title)
    host.hooks.on_update("plan", on_plan)
    host.hooks.on_settings(on_settings)
    host.hooks.on_import(on_import)
    host.editor.present("ink", show_ink, mirrors=None)
    host.editor.rewrite("tool_call", shout)
    host.editor.option("ink", "ink", describe_ink, choose_ink)


def raises(kind: type[Exception], action) -> bool:
    try:
        action()
    except kind:
        return True
    return False


def test_units() -> None:
    """The plugin's own tests, which need no adapter."""
    event = Event.from_json({"seq": 4, "time": 9, "type": "note/add", "data": {"text": "a"}})
    fold = Fold([NOTES, INK])
    [change] = fold.apply(event)
    assert isinstance(change, Change)
    assert (change.key, change.seq, change.value, change.failure) == ("notes", 4, ["a"], None)
    assert (fold.value("notes"), fold.value("ink")) == (["a"], None)

    registry = Registry()
    undo = registry.register(NOTES)
    assert raises(DuplicateKeyError, lambda: registry.register(NOTES))
    undo()
    registry.register(NOTES)

    state = freeze({"texts": ["a"]})
    assert changed(state, texts=["a"]) is state
    assert replaced(state, {"texts": ["a"]}) is state
    assert raises(TypeError, lambda: state["texts"].append("b"))
    assert raises(TypeError, lambda: freeze({1}))
    copy.deepcopy(state)["texts"].append("b")

    assert (fits(int, 1), fits(int, "one")) == (True, False)
    assert (as_object(1), as_objects([1, {}]), as_text(1)) == ({}, [{}], "")
    assert not is_injected("Hello")


if __name__ == "__main__":
    test_units()
    print("ok")
