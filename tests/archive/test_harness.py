"""Our folds against DeepSeek Harness's own results. Each difference is worked out from the log."""

import json
from contextlib import closing

import pytest

from acp_adapter.plugin.loader import load_plugins
from acp_adapter.session.lifecycle import open_log
from acp_adapter.store import open_store
from tests.cli.command import Command, json_lines
from tests.support.shared import shared, shared_cases

SEEN = {"lastSeq", "eventCount", "projections", "requestHeader", "requestContext", "messages"}


def import_all(cli):
    """The id of each file's session."""
    files = sorted(shared("harness").glob("**/session*.jsonl*"))
    imported = cli.objects("import", *files)
    return {file: done["sessionId"] for file, done in zip(files, imported, strict=True)}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("harness")
    cli = Command(folder / "store", folder)
    ids = import_all(cli)
    with closing(open_store(str(cli.store))) as store:
        yield store, ids


def plain_file(expected_file):
    [file] = expected_file.parent.glob("session*.jsonl")
    return file


def records_of(file):
    """Read apart from the importer. What follows the last newline is torn."""
    return [json.loads(line) for line in file.read_bytes().split(b"\n")[1:-1]]


def since_last(records, *types):
    places = [at for at, record in enumerate(records) if record["type"] in types]
    return records[places[-1] :] if places else []


def our_todos(theirs, records):
    """A new turn does not clear them."""
    later = since_last(records, "todo/write")
    if not since_last(later, "turn/start"):
        return theirs
    assert theirs is None
    return later[0]["data"]["todos"]


def our_goal(theirs, records):
    """It is the last `goal/change`, while format 4 also counts the rounds' messages after it."""
    if theirs is None:
        return None
    change, *later = since_last(records, "goal/change")
    sources = [record["data"]["source"] for record in later if record["type"] == "user/message"]
    rounds = [source["round"] for source in sources if source["kind"] == "goal"]
    if theirs["roundsStarted"] == change["data"]["roundsStarted"]:
        return theirs
    assert theirs["roundsStarted"] == rounds[-1]
    return {**theirs, "roundsStarted": change["data"]["roundsStarted"]}


def check_repair(added, file):
    """Repair is in our own words, but answers the same calls. Gives its number of events."""
    repair = file.with_name("repair-events.json")
    theirs = json.loads(repair.read_text()) if repair.exists() else []
    results = [event["data"]["message"] for event in theirs if event["type"] == "tool/result"]
    assert [message["source"] for message in added] == [message["source"] for message in results]
    assert all(message["content"][0]["isError"] for message in added)
    # Every result here has its `tool/call`, which Harness leaves out if the call never started.
    codes = [event["data"].get("error", {}).get("code") for event in theirs]
    return len(theirs) + codes.count("TOOL_NOT_STARTED")


def check(shown, file):
    expected, records = json.loads(file.read_text()), records_of(plain_file(file))
    assert expected.keys() == SEEN
    wanted = {
        **expected["projections"],
        "todos": our_todos(expected["projections"]["todos"], records),
        "goal": our_goal(expected["projections"]["goal"], records),
        "requestHeader": expected["requestHeader"],
        "requestContext": expected["requestContext"],
    }
    assert {key: shown["projections"][key] for key in wanted} == wanted
    count = len(expected["messages"])
    assert shown["messages"][:count] == expected["messages"]
    repaired = check_repair(shown["messages"][count:], file)
    assert (
        shown["lastSeq"] == expected["lastSeq"] + repaired == expected["eventCount"] - 1 + repaired
    )
    assert shown["projections"]["status"]["state"] == "idle"


@pytest.mark.parametrize("file", shared_cases("harness/**/expected.json"))
def test_log_shows_the_expected_values_and_messages(imported, file):
    store, ids = imported
    session = open_log(store, store.info(ids[plain_file(file)]), load_plugins())
    shown = {"lastSeq": session.last_seq, "projections": session.fold.values()}
    check({**shown, "messages": session.messages()}, file)
    stored = [event.to_json() for event in session.events(0, session.last_seq)]
    for record in records_of(plain_file(file)):
        assert "seq" not in record or stored[record["seq"]] == record


def test_every_log_goes_in_once_whole_and_verifies(cli):
    ids = import_all(cli)
    for file, id in ids.items():
        if file.suffix == ".zstd" and file.with_suffix("").exists():
            assert id == ids[file.with_suffix("")]
    expected_files = list(shared("harness").glob("**/expected.json"))
    assert len({ids[plain_file(file)] for file in expected_files}) == len(expected_files)
    assert f"No damage in {len(set(ids.values()))} sessions" in cli("verify").stdout
    assert import_all(cli) == ids
    for name in ("fixtures/compaction-recovery", "generated/v4/cut-mid-tool"):
        file = shared(f"harness/{name}/expected.json")
        check(cli.object("show", ids[plain_file(file)]), file)


def test_imported_conversation_is_handed_to_an_agent(window, cli):
    file = shared("harness/generated/v4/tools/session.v4.jsonl.zstd")
    [imported] = json_lines(cli("import", "--json", file).stdout)
    assert "✗ stock saffron" in cli("show", imported["sessionId"]).stdout
    assert "saffron is on the order note" in window().load(imported["sessionId"]).prompt("recall")
