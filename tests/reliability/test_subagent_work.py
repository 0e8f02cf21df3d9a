"""A subagent's work in the subcommands, and from an agent that sends it unasked."""

from tests.reliability.puppet import Turn, line, output, permission


def test_show_and_the_markdown_export_put_a_childs_work_under_it(local, cli):
    session = local(capabilities={"subagents": {}}).new()
    session.prompt("subagent Explorer say Looking.; subagent Reader tool read Read b")
    session.editor.close()
    shown = cli("show", session.id).stdout
    assert "  ✓ Subagent: Explorer\n    ┆ > say Looking." in shown
    assert "\n    ┆ ● Looking.\n    ┆   ✓ Subagent: Reader\n" in shown
    assert "\n    ┆     ┆   ✓ Read b\n" in shown
    exported = cli("export", session.id, "--format", "markdown").stdout
    assert "\n> > **Tool call:** Read b (completed)\n" in exported
    assert "No damage" in cli("verify").stdout


def test_watch_tells_a_child_once_it_stops(local, cli):
    session = local(capabilities={"subagents": {}}).new()
    session.prompt("say Earlier.")
    with cli.running("watch", session.id) as watch:
        watch.shows("Earlier.")
        session.prompt("subagent Explorer say Looking.\nsay Done.")
        watch.shows("● Done.")
    assert watch.out.count("Subagent: Explorer") == watch.out.count("┆ ● Looking.") == 1


def test_an_editor_that_knows_no_subagents_gets_a_childs_request_and_late_output(staged, stage):
    def child_calls(kind, **fields):
        update = {"sessionUpdate": kind, "toolCallId": "call", **fields}
        agent.send(line(method="session/update", params={"sessionId": "kid", "update": update}))

    session, agent = staged
    session.editor.answers["session/request_permission"] = {"outcome": {"outcome": "cancelled"}}
    turn = Turn(session, stage)
    agent.send(turn.update({"sessionUpdate": "subagent_update", "sessionId": "kid"}))
    turn.finish()
    child_calls("tool_call", title="Edit")
    params = {**permission(), "sessionId": "kid"}
    agent.send(line(id="ask", method="session/request_permission", params=params))
    assert "result" in stage.take(id="ask")
    [asked] = session.sent("session/request_permission")
    [announced] = session.updates("tool_call")
    assert asked["params"]["toolCall"]["toolCallId"] == announced["toolCallId"] == "kid/call"

    child_calls("tool_call_update", status="completed")
    child_calls("tool_call_update", content=output("Late"))
    session.editor.wait_until(lambda: "Late" in str(session.updates()))
    amended = session.logged("agent/subagent")[-1]
    assert (amended["type"], amended["data"]["toolCall"]["content"]) == (
        "tool/amend",
        output("Late"),
    )


def test_a_rewind_closes_a_child_along_with_what_its_parent_has_begun(staged, stage, cli):
    session, agent = staged
    turn = Turn(session, stage)
    turn.finish(turn.update({"sessionUpdate": "subagent_update", "sessionId": "kid"}))
    call = {"sessionUpdate": "tool_call", "toolCallId": "call", "title": "Child's call"}
    agent.send(line(method="session/update", params={"sessionId": "kid", "update": call}))
    agent.send(turn.calls("own", title="Parent's call"))
    session.editor.wait_until(lambda: "Parent's call" in str(session.updates()))
    session.prompt("/rewind")
    assert len(session.logged("aside/start")) == len(session.logged("aside/end")) >= 2
    assert "call" not in cli("show", session.id).stdout
    assert "No damage" in cli("verify").stdout
