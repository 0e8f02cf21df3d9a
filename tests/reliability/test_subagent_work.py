"""A subagent's work as the subcommands show it."""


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
