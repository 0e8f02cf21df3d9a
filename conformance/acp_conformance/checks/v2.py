"""ACP 2 on either side of the server."""

import os
import sys
from collections.abc import Callable

from acp_conformance.check import Body, Group
from acp_conformance.checks.acp import ALLOW
from acp_conformance.expect import ABSENT, TEXT, Failed, containing, expect, including, matches
from acp_conformance.rig import AGENT_COMMAND, Rig
from acp_conformance.session import Session, chunk, text_block
from acp_conformance.session_v2 import FROM_START, SessionV2, messages_of, of_kind, state

group = Group("v2", "ACP 2")

TOOLS = "diff notes.txt old new\ntodos Ship it"
# It prints a word that the command itself does not hold.
PRINTS_OUTPUT = "echo out^put" if sys.platform == "win32" else "printf %s%s out put"
ENTRIES = [{"content": "Ship it"}]
ONLY_IN_V2 = ("state_update", "user_message", "agent_message", "terminal_update", "plan_update")


def with_each_agent(body: Callable[[Rig, SessionV2], None]) -> Body:
    """Run with an agent that speaks only ACP 1, and with one that speaks only 2."""

    def run(rig: Rig) -> None:
        for version in (1, 2):
            try:
                body(rig, SessionV2.new(rig.v2(agent=version), rig.cwd))
            except Failed as failed:
                failed.what = f"with an ACP {version} agent, {failed.what}"
                raise

    return run


def in_other_window(rig: Rig, session: SessionV2) -> SessionV2:
    return session.on(rig.v2(agent=2 if session.server is rig.v2(agent=1) else 1))


@group.check("initialize", "An editor that asks for 2 or more gets 2, whichever the agent speaks.")
def initialize(rig: Rig) -> None:
    pattern = {
        "protocolVersion": 2,
        "info": {"name": TEXT, "version": TEXT},
        "capabilities": {"session": {"prompt": {"image": {}}}},
        "agentCapabilities": ABSENT,
    }
    for server in (rig.v2(agent=1), rig.v2(agent=2)):
        expect("the reply to initialize", server.initialize_result, pattern)
    expect("the reply to a request for 3", rig.future.initialize_result, pattern)
    rig.stop(rig.future)


@group.check("prompt", "A prompt is echoed under its `messageId`, and runs from running to idle.")
@with_each_agent
def prompt(rig: Rig, session: SessionV2) -> None:
    message_id = session.submit("stream 3")
    updates = session.wait_idle(0)
    expect(
        "the user's messages", [*messages_of("user", updates).items()], [(message_id, "stream 3")]
    )
    expect("the agent's messages", [*messages_of("agent", updates).values()], ["w0 w1 w2 "])
    order = including(state("running"), chunk(TEXT), state("idle", stopReason="end_turn"))
    expect("the turn", updates, order)


@group.check("endings", "The idle state has the agent's stop reason, or its error.")
@with_each_agent
def endings(rig: Rig, session: SessionV2) -> None:
    expect("a refused turn", session.turn("stop refusal")[-1], {"stopReason": "refusal"})
    failure = {"stopReason": "error", "error": {"code": 42, "message": "No credit"}}
    expect("a failed turn", session.turn("say Trying\nfail 42 No credit")[-1], failure)


@group.check("cancel", "`session/cancel` ends the work with `cancelled`, and the session goes on.")
@with_each_agent
def cancel(rig: Rig, session: SessionV2) -> None:
    session.hold_turn()
    session.cancel()
    expect("a cancelled turn", session.wait_idle(0)[-1], {"stopReason": "cancelled"})
    expect("the next turn", session.turn("say again")[-1], {"stopReason": "end_turn"})


@group.check("close", "`session/close` reports the end of running work before it replies.")
@with_each_agent
def close(rig: Rig, session: SessionV2) -> None:
    session.hold_turn()
    closing = session.start("session/close")
    session.server.result(closing)
    updates = session.updates(before=session.server.response(closing))
    expect(
        "the updates before the reply", updates, including(state("idle", stopReason="cancelled"))
    )


@group.check("permission", "A permission request has a title, and the state is `requires_action`.")
@with_each_agent
def permission(rig: Rig, session: SessionV2) -> None:
    session.submit("ask edit Change a file")
    asked = session.wait("session/request_permission")
    session.server.answer(asked, ALLOW)
    updates = session.wait_idle(0)
    subject = {"type": "tool_call", "toolCall": {"toolCallId": TEXT}}
    question = {"title": "Change a file", "subject": subject, "toolCall": ABSENT}
    expect("the request", asked["params"], question)
    order = including(state("requires_action"), state("running"), state("idle"))
    expect("the states", of_kind(updates, "state_update"), order)
    expect("what the agent heard", session.said(), "allowed")


@group.check("updates", "Tool calls, diffs and plans come in the forms of ACP 2.")
@with_each_agent
def tools_and_plans(rig: Rig, session: SessionV2) -> None:
    updates = session.turn(TOOLS)
    expect("the updates of ACP 1", of_kind(updates, "tool_call", "plan"), [])
    diff = {
        "type": "diff",
        "changes": [{"operation": "modify", "path": os.path.join(rig.cwd, "notes.txt")}],
        "patch": {"format": "git_patch", "text": containing("-old\n+new\n")},
    }
    expect("the call", of_kind(updates, "tool_call_update"), including({"content": [diff]}))
    plan = {"plan": {"planId": TEXT, "type": "items", "entries": ENTRIES}}
    expect("the plans", of_kind(updates, "plan_update"), including(plan))


@group.check(
    "replay",
    "`session/resume` replays only with `replayFrom`, keeps prompts' ids, and reports the state.",
)
@with_each_agent
def replay(rig: Rig, session: SessionV2) -> None:
    live = session.turn("stream 3")
    reader = in_other_window(rig, session)
    replayed = reader.resume(replayFrom=FROM_START)
    expect("the user's messages", messages_of("user", replayed), messages_of("user", live))
    expect("the agent's messages", [*messages_of("agent", replayed).values()], ["w0 w1 w2 "])
    complete = {"sessionUpdate": "replay_complete"}
    expect("the replay's markers", of_kind(replayed, "replay_complete"), [complete])
    expect("the replay's end", replayed, including(complete, state("idle")))
    plain = reader.resume()
    history = of_kind(plain, "user_message", "user_message_chunk", "replay_complete")
    expect("the replay without `replayFrom`", history, [])
    expect("the updates before the reply", plain, including(state("idle")))
    reader.refuses(-32602, "session/resume", cwd=rig.cwd, replayFrom={"type": "_unknown"})


@group.check("retry", "A repeated `idempotencyKey` gets the first `messageId`, in any process.")
@with_each_agent
def retry(rig: Rig, session: SessionV2) -> None:
    first = session.submit("say once", idempotencyKey="key")
    session.wait_idle(0)
    expect("the id of a retry", session.submit("say once", idempotencyKey="key"), first)
    session.refuses(-32602, "session/prompt", prompt=[text_block("say no")], idempotencyKey="")
    other = in_other_window(rig, session)
    other.resume()
    expect("the id of a retry elsewhere", other.submit("say once", idempotencyKey="key"), first)
    replayed = other.resume(replayFrom=FROM_START)
    expect("the user's messages", [*messages_of("user", replayed)], [first])


@group.check("options", "Options have a `configId`, and the agent's modes are one of them.")
@with_each_agent
def options(rig: Rig, session: SessionV2) -> None:
    result = session.call("session/set_config_option", configId="model", type="id", value="large")
    model = {"configId": "model", "currentValue": "large", "id": ABSENT}
    expect("the options", result["configOptions"], including(model))
    mode = {"category": "mode", "options": including({"value": "edit"})}
    expect("the options", result["configOptions"], including(mode))
    mode_id = next(o["configId"] for o in result["configOptions"] if matches(o, mode))
    session.call("session/set_config_option", configId=mode_id, type="id", value="edit")
    session.turn("settings")
    expect("the agent's settings", session.said(), '{"mode":"edit","options":{"model":"large"}}')


@group.check(
    "commands", "Commands are typed, and the server's own run from running to idle.", "/rename"
)
@with_each_agent
def commands(rig: Rig, session: SessionV2) -> None:
    listed = session.wait_update({"availableCommands": including({"name": AGENT_COMMAND})})
    typed = {"name": AGENT_COMMAND, "type": "command", "input": {"type": "text", "hint": TEXT}}
    expect("the commands", listed["params"]["update"], {"availableCommands": including(typed)})
    for line in (f"/{AGENT_COMMAND} say done", "/rename Typed"):
        updates = session.turn(line)
        expect(f"the echo of {line}", [*messages_of("user", updates).values()], [line])
        expect(f"the end of {line}", updates[-1], {"stopReason": "end_turn"})


@group.check("v1-editor", "An editor of ACP 1 gets only ACP 1 from an agent that speaks only 2.")
def v1_editor(rig: Rig) -> None:
    session = Session.new(rig.v1_before_v2, rig.cwd)
    turn = session.start_prompt(f"{TOOLS}\nterminal {PRINTS_OUTPUT}\nask edit Go")
    asked = session.wait("session/request_permission")
    session.server.answer(asked, ALLOW)
    expect("the reply to session/prompt", session.server.result(turn), {"stopReason": "end_turn"})
    expect("the request", asked["params"], {"toolCall": {"title": "Go"}})
    updates = session.updates()
    expect("the updates of ACP 2", of_kind(updates, *ONLY_IN_V2), [])
    expect("the echo", session.said(role="user"), "")
    order = including(
        {"sessionUpdate": "tool_call", "kind": "edit"},
        {"sessionUpdate": "plan", "entries": ENTRIES},
        {"content": including({"content": text_block(containing("output"))})},
        chunk("allowed"),
    )
    expect("the turn", updates, order)
    session.cancel(session.hold_turn())
    session.refuses(42, "session/prompt", prompt=[text_block("fail 42")])


@group.check("other-version", "A session of one version replays in the other.", "session/load")
def other_version(rig: Rig) -> None:
    script = f"{TOOLS}\nsay Done"
    old = rig.session()
    old.prompt(script)
    replayed = SessionV2(rig.v2(agent=2), old.id, rig.cwd).resume(replayFrom=FROM_START)
    expect("the updates of ACP 1", of_kind(replayed, "tool_call", "plan"), [])
    call = {"status": "completed", "content": [{"changes": [{"operation": "modify"}]}]}
    expect("the replay in ACP 2", replayed, including(call))
    expect("the messages in ACP 2", [*messages_of("agent", replayed).values()], ["Done"])

    new = SessionV2.new(rig.v2(agent=2), rig.cwd)
    new.turn(script)
    reader = Session(rig.server, new.id, rig.cwd)
    reader.open("session/load")
    expect("the updates of ACP 2", of_kind(reader.updates(), *ONLY_IN_V2), [])
    call = {"sessionUpdate": "tool_call", "kind": "edit", "status": "completed"}
    order = including(chunk(script, "user"), call, chunk("Done"))
    expect("the replay in ACP 1", reader.updates(), order)
