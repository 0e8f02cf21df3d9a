"""What the adapter tells an agent stays apart from the user's words, and out of the transcript."""

import pytest

from tests.reliability.logs import answers
from tests.reliability.puppet import Turn, chunk, line, modes, select

MODELS = {"currentModelId": "a", "availableModels": [{"modelId": m, "name": m} for m in "ab"]}


@pytest.fixture
def stored(local):
    """A session whose next agent gets a hand-over and a runtime context."""
    session = local().new()
    session.prompt("say Quokka")
    session.call("context.set", section="tone", text="WOMBAT")
    session.editor.close()
    return session


def test_each_added_block_ends_in_a_blank_line(stored, local, received):
    session = local("--record", received.path).resume(stored)
    session.prompt("say One")
    session.call("context.set", section="tone", text=None)
    session.prompt("say Two")
    [*added, one], [cleared, two] = received.prompts()
    assert (len(added), one, two) == (2, "say One", "say Two")
    assert [text[-2:] for text in (*added, cleared)] == ["\n\n"] * 3


@pytest.mark.parametrize("echo", ["by block", "joined", "in pieces"])
def test_an_echo_of_the_prompt_shows_no_added_text(stored, local, stage, echo):
    session = local(agent=stage.command).resume(stored)
    watcher = local(agent=None).resume(stored)
    turn = Turn(session, stage, "Go on.")
    texts = [block["text"] for block in turn.prompt["params"]["prompt"]]
    whole = "".join(texts)
    assert "WOMBAT" in whole
    pieces = {
        "by block": texts,
        "joined": [whole],
        "in pieces": [whole[at : at + 50] for at in range(0, len(whole), 50)],
    }[echo]
    turn.finish(*(turn.says(text, kind="user_message_chunk") for text in pieces), turn.says("Done"))
    watcher.editor.wait_until(lambda: "Done" in watcher.said())
    assert session.said(role="user") in ("", "Go on.")
    assert watcher.said(role="user") == "Go on."
    assert local(agent=None).load(stored).said(role="user") == "say QuokkaGo on."


def test_an_echo_of_the_request_for_a_summary_is_not_shown(local):
    session = local("--echo-prompt").new()
    session.prompt("say Quokka")
    since = session.editor.mark()
    session.prompt("/compact")
    assert session.said(since, role="user") in ("", "/compact")


@pytest.mark.parametrize("order", ["before its reply", "after its reply"])
@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("session/set_mode", {"modeId": "edit"}),
        ("session/set_model", {"modelId": "b"}),
        ("session/set_config_option", {"configId": "effort", "value": "high"}),
    ],
    ids=["mode", "model", "option"],
)
def test_the_agents_remark_on_a_restored_setting_is_no_message(local, stage, method, params, order):
    options = [select("effort", "low", "high")]
    stage.offer(modes=modes("default", "edit"), models=MODELS, configOptions=options)
    result = {"configOptions": [options[0] | {"currentValue": "high"}]} if "value" in params else {}
    stage.answers[method] = lambda: result
    session = local(agent=stage.command).new()
    Turn(session, stage).finish()
    session.call(method, **params)
    session.editor.close()

    del stage.answers[method]
    session = local(agent=stage.command).session(session)
    loading = session.start("session/load", cwd=session.editor.cwd, mcpServers=[])
    restoring = stage.take(method)
    remark = {"sessionId": restoring["params"]["sessionId"], "update": chunk("[MODE_UPDATE]")}
    lines = [line(method="session/update", params=remark), line(id=restoring["id"], result=result)]
    stage.agent.send(*(lines if order == "before its reply" else reversed(lines)))
    session.editor.result(loading)
    turn = Turn(session, stage)
    turn.finish(turn.says("Answer"))
    assert answers(session.events()) == [session.said()] == ["Answer"]
