"""No input ends the process, leaves a request unanswered or answers one twice.

All of a test's examples go to one process, so that each meets the state that the others left.
"""

import itertools
import json
from collections import Counter

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.reliability.logs import faults
from tests.reliability.puppet import Turn, line

# The process is not rewound between examples, so shrinking would mislead.
fuzzing = settings(max_examples=150, phases=[Phase.generate])

WORDS = [
    *("text", "image", "resource", "content", "terminal", "diff", "call", "pending", "completed"),
    *("failed", "plan", "mode", "model", "select", "permissions", "allow-all", "allow_once"),
    *("x/note", "todo/write", "session/title", "none", "/help", "/plan", "/goal x", "/fork"),
    *("", "\0", "\ud83d", "\ude00", "\u2028", "'; --", "%", "\x1b[2J"),
]
FIELDS = [
    *("type", "text", "content", "data", "id", "name", "title", "status", "kind", "value", "_meta"),
    *("toolCallId", "toolCall", "terminalId", "rawInput", "rawOutput", "messageId", "options"),
    *("entries", "used", "size", "cost", "configOptions", "currentValue", "category", "modes"),
    *("currentModeId", "availableModes", "availableCommands", "input", "models", "availableModels"),
    *("terminal_output", "stopReason", "outcome", "output", "requestId", "code", "message"),
]
UPDATES = [
    *("agent_message_chunk", "agent_thought_chunk", "user_message_chunk", "tool_call", "plan"),
    *("tool_call_update", "available_commands_update", "current_mode_update", "usage_update"),
    *("config_option_update", "session_info_update", "compaction_update", "unheard_of"),
]
AGENTS_METHODS = [
    *("session/request_permission", "session/update", "fs/write_text_file", "terminal/output"),
    *("terminal/create", "$/cancel_request", "_vendor"),
]
REF = {"id": "goal", "revision": 1}
EDITORS_CALLS = {
    "initialize": {"protocolVersion": 1, "clientCapabilities": {}},
    "authenticate": {"methodId": "token"},
    "session/new": {"cwd": "/", "mcpServers": []},
    "session/load": {"cwd": "/", "mcpServers": []},
    "session/resume": {"cwd": "/", "mcpServers": []},
    "session/fork": {"cwd": "/"},
    "session/list": {"cwd": "/", "cursor": "1:1"},
    "session/prompt": {"prompt": [{"type": "text", "text": "tool read File\nsay done"}]},
    "session/cancel": {},
    "session/close": {},
    "session/set_mode": {"modeId": "plan"},
    "session/set_model": {"modelId": "large"},
    "session/set_config_option": {"configId": "permissions", "value": "ask"},
    "session.history": {"beforeSeq": 9, "maxMessages": 1, "stream": False, "keys": ["title"]},
    "_session.subscribe": {"afterSeq": 9, "events": "settled", "keys": ["title"]},
    "session.unsubscribe": {},
    "session.append": {"type": "x/note", "data": {}, "expectSeq": None},
    "session.fork": {"atSeq": 0},
    "session.search": {"query": "done", "cwd": None, "limit": 1},
    "command.execute": {"line": "/rename Fuzz"},
    "command.list": {},
    "context.set": {"section": "notes", "text": "Be brief."},
    "goal.create": {"objective": "Win", "maxGoalRounds": 1},
    "goal.edit": {"ref": REF, "objective": "Win"},
    "goal.clear": {"ref": REF},
    "$/cancel_request": {"requestId": 1},
    "_echo": {},
}

scalars = st.one_of(
    st.sampled_from(WORDS),
    st.sampled_from([None, True, False, 0, -1, 2**53, 2**63, -(2**70), 0.5, 1e308]),
    st.text(max_size=5),
)
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=4)
    ),
    max_leaves=8,
)


@st.composite
def spoiled(draw, value):
    """The value with one part, at any depth, replaced by junk or left out."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 7)) == 7:
        return draw(values)
    copy = value.copy()
    key = draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
    if draw(st.integers(0, 4)) == 4:
        del copy[key]
    else:
        copy[key] = draw(spoiled(copy[key]))
    return copy


def often_spoiled(value):
    return st.one_of(spoiled(value), st.just(value), spoiled(value).flatmap(spoiled))


TEXT = {"type": "text", "text": "words"}
OPTION = {"id": "mode", "category": "mode", "currentValue": "plan", "options": [{"value": "plan"}]}
CALL = {
    "toolCallId": "call",
    "title": "Run",
    "kind": "execute",
    "status": "completed",
    "rawInput": {"command": "ls"},
    "content": [{"type": "content", "content": TEXT}, {"type": "terminal", "terminalId": "call"}],
    "_meta": {"terminal_output": {"data": "output"}},
}
UPDATE_BODIES = {
    "chunk": {"content": TEXT, "messageId": "m"},
    "tool": CALL,
    "plan": {"entries": [{"content": "Step", "status": "pending", "priority": "low"}]},
    "commands": {"availableCommands": [{"name": "a", "description": "", "input": {"hint": ""}}]},
    "mode": {"currentModeId": "plan"},
    "usage": {"used": 1, "size": 2, "cost": {"amount": 1, "currency": "USD"}},
    "option": {"configOptions": [OPTION]},
    "": {"title": "Title", "status": "completed"},
}
OPENING = {
    "modes": {"currentModeId": "ask", "availableModes": [{"id": "plan", "name": "Plan"}]},
    "models": {"currentModelId": "a", "availableModels": [{"modelId": "a", "name": "A"}]},
    "configOptions": [OPTION],
}


def update_of(kind):
    body = next(body for word, body in UPDATE_BODIES.items() if word in kind)
    return often_spoiled({"sessionUpdate": kind, **body})


def assert_only_json_rpc(editor):
    """Gives how often each id was answered."""
    messages = [m for sent in editor.received for m in (sent if type(sent) is list else [sent])]
    for message in messages:
        assert message.get("jsonrpc") == "2.0", message
        assert len({"method", "result", "error"} & message.keys()) == 1, message
    assert "Traceback" not in editor.stderr, editor.stderr[-3000:]
    return Counter(message["id"] for message in messages if "method" not in message)


def test_each_line_of_any_bytes_in_any_pieces_is_answered_by_itself(local):
    editor = local(agent=None)
    request = line(id="cut", method="session/list", params={"cwd": "é"}).strip()
    cut = st.integers(1, len(request) - 1).map(lambda at: request[:at])
    junk = st.binary(min_size=1, max_size=40).filter(lambda text: text.strip() and text[0] != 0x5B)
    texts = st.one_of(st.just(request), cut, junk.map(lambda text: text.replace(b"\n", b"?")))
    ends = st.sampled_from([b"\n", b"\r\n", b"\n\n", b" \r\n\t\n"])

    @fuzzing
    @given(st.lists(st.tuples(texts, ends), min_size=1, max_size=6), st.integers(1, 100))
    def check(lines, piece):
        since, data = editor.mark(), b"".join(text + end for text, end in lines)
        for at in range(0, len(data), piece):
            editor.send(data[at : at + piece])
        editor.call("session/list")
        served = ["result" in reply for reply in editor.received[since:-1]]
        assert served == [text == request for text, _ in lines]

    check()
    assert_only_json_rpc(editor)


def test_each_request_of_any_shape_is_answered_once(window):
    editor, numbers = window(), itertools.count()
    session = editor.new()
    calls = st.sampled_from(list(EDITORS_CALLS.items())).flatmap(
        lambda call: st.tuples(
            st.just(call[0]), often_spoiled({**call[1], "sessionId": "ours"}), st.booleans()
        )
    )
    asked = []

    def answered():
        batches = (message for message in editor.received if isinstance(message, list))
        return {reply["id"] for batch in batches for reply in batch}

    @fuzzing
    @given(st.lists(calls, min_size=1, max_size=5), st.booleans())
    def check(calls, as_batch):
        messages = [
            {"jsonrpc": "2.0", "method": method, "params": params}
            | ({} if notifies and isinstance(params, dict) else {"id": f"fuzz-{next(numbers)}"})
            for method, params, notifies in calls
        ]
        lines = [json.dumps(message) for message in ([messages] if as_batch else messages)]
        editor.send("\n".join([*lines, ""]).replace('"ours"', f'"{session.id}"').encode())
        ids = [message["id"] for message in messages if "id" in message]
        asked.extend(ids)
        for id in ids:
            editor.wait_until(lambda id=id: id in answered()) if as_batch else editor.response(id)
        assert "Traceback" not in editor.stderr, editor.stderr[-3000:]

    check()
    assert editor.close() == 0
    replies = assert_only_json_rpc(editor)
    assert set(replies.values()) == {1}
    assert replies.keys() >= set(asked)
    assert faults(window(agent=None).session(session).events()) == []


def test_updates_of_any_shape_end_no_turn_and_break_no_replay(stage, window):
    editor = window(agent=stage.command)
    session = editor.new()
    stage.answers["session/set_config_option"] = dict
    updates = st.lists(st.sampled_from(UPDATES).flatmap(update_of), max_size=6)

    @fuzzing
    @given(updates, updates)
    def check(within, after):
        turn = Turn(session, stage)
        turn.finish(*map(turn.update, within))
        turn.agent.send(*map(turn.update, after))
        assert "Traceback" not in editor.stderr, editor.stderr[-3000:]

    check()
    assert editor.close() == 0
    assert set(assert_only_json_rpc(editor).values()) == {1}
    later = window().load(session)
    assert later.prompt("say handed over") == "handed over"
    assert later.values().keys() == set(
        later.editor.initialized["agentCapabilities"]["_meta"]["acp-adapter"]["projections"]
    )
    assert faults(later.events()) == []


def test_the_agents_requests_of_any_shape_are_answered_once(staged, stage):
    session, agent = staged
    editor, numbers = session.editor, itertools.count()
    turn = Turn(session, stage)
    options = [{"optionId": "yes", "kind": "allow_once"}]
    params = {"sessionId": turn.own_id, "toolCall": CALL, "options": options, "terminalId": "call"}
    answer = {"outcome": {"outcome": "selected", "optionId": "yes"}, "output": "text"}

    @fuzzing
    @given(st.sampled_from(AGENTS_METHODS), often_spoiled(params), often_spoiled(answer))
    def check(method, params, answer):
        editor.answers[method], id = answer, next(numbers)
        agent.send(line(method=method, params=params), line(id=id, method=method, params=params))
        agent.take(id=id)
        assert "Traceback" not in editor.stderr, editor.stderr[-3000:]

    check()
    turn.finish()
    assert faults(session.events()) == []
    assert stage.received == []
    assert set(assert_only_json_rpc(editor).values()) == {1}


def test_the_agents_replies_of_any_shape_are_each_passed_on_once(stage, local):
    editor, numbers = local(agent=stage.command), itertools.count()
    stage.answers["session/set_mode"] = dict
    result = {"result": {"stopReason": "end_turn"}}
    error = {"error": {"code": 1, "message": "No.", "data": {}}}
    endings = (often_spoiled(result) | often_spoiled(error)).filter(
        lambda ending: isinstance(ending, dict) and ending.keys() & {"result", "error"}
    )

    @settings(fuzzing, max_examples=75)
    @given(spoiled(OPENING), often_spoiled(OPENING), endings)
    def check(opening, chosen, ending):
        opening = opening if isinstance(opening, dict) else {}
        stage.answers["session/new"] = lambda: {**opening, "sessionId": f"own-{next(numbers)}"}
        stage.answers["session/set_config_option"] = lambda: chosen
        session = editor.new()
        session.call("session/set_config_option", configId="mode", value="plan")
        turn = Turn(session, stage)
        turn.agent.send(line(**{**ending, "id": turn.prompt["id"]}))
        editor.response(turn.request)
        assert faults(session.events()) == []
        session.call("session/close")
        assert "Traceback" not in editor.stderr, editor.stderr[-3000:]

    check()
    assert set(assert_only_json_rpc(editor).values()) == {1}
