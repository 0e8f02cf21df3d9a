"""An attachment hides no command, makes no title, and is replayed as it was sent."""

import pytest

from tests.support.editor import text_block

ATTACHMENTS = {
    "link": {"type": "resource_link", "uri": "file:///project/main.py", "name": "main.py"},
    "file": {"type": "resource", "resource": {"uri": "file:///project/a.py", "text": "/help"}},
    "image": {"type": "image", "mimeType": "image/png", "data": "AAAA"},
}
each_attachment = pytest.mark.parametrize("attachment", ATTACHMENTS.values(), ids=ATTACHMENTS)


@pytest.fixture
def session(local, received):
    session = local("--commands", "review", "--record", received.path).new()
    session.editor.wait_until(lambda: "review" in str(session.updates()))
    return session


@each_attachment
def test_a_command_runs_after_an_attachment(session, received, attachment):
    session.prompt([attachment, text_block("/rename Picked")])
    assert (session.values()["title"], received.prompts()) == ("Picked", [])
    assert session.prompt([attachment, text_block(" /review it")]) == "ran /review: it"
    assert [run["name"] for run in session.logged("command/run")] == ["rename", "review"]
    assert attachment in received.params("session/prompt")[0]["prompt"]


@each_attachment
def test_the_title_is_the_words_after_an_attachment(session, attachment):
    session.prompt([attachment, text_block("Explain this")])
    assert session.values()["title"] == "Explain this"


@each_attachment
@pytest.mark.parametrize("line", ["/rename Picked", "/plan say Planned", "/review it"])
def test_a_command_is_replayed_with_its_attachment(session, local, received, line, attachment):
    session.prompt([text_block(line), attachment])
    loaded = local(agent=None).load(session)
    shown = [update["content"] for update in loaded.updates("user_message_chunk")]
    assert [block for block in shown if block["type"] != "text"] == [attachment]
    assert loaded.said(role="user").strip() == line
    if not line.startswith("/rename"):
        assert attachment in received.params("session/prompt")[0]["prompt"]
