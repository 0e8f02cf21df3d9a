"""An agent's replay as turns, and which of them the log lacks."""

import pytest

from acp_adapter.session.replayed import SentPrompt, new_turns, turns_of
from acp_projections.hand_over import LEAD_IN
from acp_wire.acp import chunk, content_text, text_block

REMINDER = "<system-reminder>Be brief.</system-reminder>"


def user(text, id=None):
    return chunk("user_message_chunk", text_block(text), id)


def agent(id=None):
    return chunk("agent_message_chunk", text_block("Yes."), id)


def talk(*prompts):
    return [update for at, text in enumerate(prompts) for update in (user(text), agent(f"m{at}"))]


def sent(text, *ids, is_certain=True):
    return SentPrompt([text_block(text)], frozenset(ids), is_certain)


def words(turns):
    return turns if turns is None else [content_text(turn.blocks) for turn in turns]


def test_prompts_are_told_apart_by_message_id_or_by_an_answer():
    updates = [agent(), user("a", "1"), user("b", "1"), user("c", "2"), agent(), user("d", "2")]
    assert words(turns_of(updates)) == ["", "a\nb", "c", "d"]


def test_claudes_mark_of_a_cancel_is_no_prompt():
    [turn] = turns_of([user("a", "1"), user("[Request interrupted by user]", "2")])
    assert turn.was_cancelled


@pytest.mark.parametrize("parts", [(f"{LEAD_IN}\n\nUser:\n> x\n\n", "a"), (f"{LEAD_IN}\n\na",)])
def test_injected_text_is_no_part_of_a_prompt(parts):
    turns = turns_of([*map(user, parts), agent(), *talk("b")])
    assert words(turns) == ["a", "b"]
    assert words(new_turns(turns, [sent("a")])) == ["b"]


@pytest.mark.parametrize("tag", ["system-reminder", "session_context"])
@pytest.mark.parametrize("at", range(5))
def test_an_agents_reminder_to_its_model_is_no_prompt_and_no_part_of_one(tag, at):
    updates = [user("a"), agent(), agent(), *talk("b")]
    updates.insert(at, user(f"<{tag}>\nIt is Monday.\n</{tag}>\n"))
    turns = turns_of(updates)
    assert [(content_text(turn.blocks), len(turn.updates)) for turn in turns] == [
        ("a", 2),
        ("b", 1),
    ]
    assert words(new_turns(turns, [sent("a")])) == ["b"]


@pytest.mark.parametrize("text", ["<p>a</p>", f"{REMINDER} Why?", f"{REMINDER} or {REMINDER}"])
def test_the_users_own_markup_is_kept(text):
    assert words(turns_of(talk(text))) == [text]


def test_a_prompt_is_known_although_the_editor_sent_a_reminder_with_it():
    prompt = SentPrompt([text_block(REMINDER), text_block("a")], frozenset(), True)
    assert words(new_turns(turns_of([user(REMINDER), *talk("a", "b")]), [prompt])) == ["b"]


@pytest.mark.parametrize(
    ("replayed", "known", "new"),
    [
        (["a", "b", "c"], [sent("a")], ["b", "c"]),
        (["a", "b"], [sent("a"), sent("b")], []),
        (["a", "a b"], [sent("a")], ["a b"]),
        (["go", "go", "go"], [sent("go"), sent("go")], ["go"]),
        (["a", "go", "b", "go"], [sent("a"), sent("go"), sent("go", "m3")], []),
        (["summary", "b", "c"], [sent("a"), sent("b")], ["c"]),
        (["a", "c"], [sent("a"), sent("/status", is_certain=False)], ["c"]),
        (["a", "a template", "c"], [sent("a"), sent("/init", "m1", is_certain=False)], ["c"]),
        (["a", "cut off", "c"], [sent("a"), sent("cut off", is_certain=False)], ["c"]),
        (["a", "c"], [sent("a"), sent("b")], None),
        (["a"], [], ["a"]),
    ],
)
def test_only_turns_after_the_last_known_prompt_are_new(replayed, known, new):
    assert words(new_turns(turns_of(talk(*replayed)), known)) == new


def test_a_prompt_is_known_although_the_agent_rewrote_its_attachment():
    blocks = [{"type": "resource_link", "uri": "file:///n", "name": "n"}, text_block("Read it")]
    turns = turns_of([user("[@n](file:///n)"), *talk("Read it", "b")])
    assert words(new_turns(turns, [SentPrompt(blocks, frozenset(), True)])) == ["b"]


@pytest.mark.parametrize(
    "rest", [[], [agent(), {"sessionUpdate": "tool_call", "toolCallId": "1", "status": "pending"}]]
)
def test_a_turn_that_may_still_run_is_left(rest):
    turns = turns_of([*talk("a", "b"), user("c"), *rest])
    assert words(new_turns(turns, [sent("a")])) == ["b"]
