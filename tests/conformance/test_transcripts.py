from acp_conformance.agent.transcripts import Transcripts


def test_a_line_that_a_kill_has_torn_costs_no_other_entry(tmp_path):
    transcripts = Transcripts(str(tmp_path))
    id = transcripts.create("/project")
    transcripts.add(id, "user", "before")
    with open(tmp_path / f"{id}.jsonl", "ab") as file:
        file.write(b'["agent", "half a sen')
    assert transcripts.read(id)[1:] == [("user", "before")]
    transcripts.add(id, "user", "after")
    assert transcripts.read(id)[1:] == [("user", "before"), ("user", "after")]
