"""`plan_update` and `plan_removed`, for editors that take them and those that do not."""

import pytest

SCRIPT = "plan-items a Read, Fix\nplan-text b # Idea\nplan-remove b\nplan-remove a\nsay Done."
KINDS = ("plan", "plan_update", "plan_removed")


def seen_from(window, how, capabilities):
    session = window(capabilities={"plan": {}}).new()
    session.prompt("say Hello.")
    other = window(capabilities=capabilities)
    seen = other.load(session) if how == "another window" else session
    session.prompt(SCRIPT)
    seen = other.load(session) if how == "replay" else seen
    seen.editor.wait_until(lambda: seen.said().endswith("Done."))
    return seen


@pytest.mark.parametrize("how", ["live", "replay", "another window"])
def test_an_editor_that_offered_plan_gets_each_operation_once(window, how):
    kinds = [u["sessionUpdate"] for u in seen_from(window, how, {"plan": {}}).updates(*KINDS)]
    assert kinds == ["plan_update", "plan_update", "plan_removed", "plan_removed"]


@pytest.mark.parametrize("how", ["replay", "another window"])
def test_any_other_gets_items_as_a_plan_and_markdown_as_text(window, how):
    session = seen_from(window, how, {})
    plans = [[entry["content"] for entry in u["entries"]] for u in session.updates(*KINDS)]
    assert plans == [["Read", "Fix"], []]
    assert session.said() == "Hello.\n\n# Idea\n\nDone."


def test_todos_follow_the_plan_that_has_items(window):
    session = window(capabilities={"plan": {}}).new()
    session.prompt("plan-items a Read\nplan-text b Idea\nplan-remove b")
    assert [todo["content"] for todo in session.values()["todos"]] == ["Read"]
    session.prompt("plan-remove a")
    assert session.values()["todos"] == []
