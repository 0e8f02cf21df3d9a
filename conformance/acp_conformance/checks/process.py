"""The server as a process: its end, its agent's end, and its stdout."""

from acp_conformance.check import Group
from acp_conformance.expect import containing, expect, poll
from acp_conformance.family import living
from acp_conformance.rig import Rig
from acp_conformance.session import text_block

group = Group("process")

SECONDS_TO_DIE = 2


@group.check(
    "end-of-input",
    "At end of input the server cancels its turns, answers what it has read and exits 0.",
)
def end_of_input(rig: Rig) -> None:
    session = rig.session()
    server = session.server
    prompt = session.hold_turn()
    expect("the exit status (null if it did not exit)", rig.stop(server), 0)
    expect("the running prompt", server.result(prompt), {"stopReason": "cancelled"})


@group.check("agent-tree", "At end of input the server stops the agent and the agent's children.")
def agent_tree(rig: Rig) -> None:
    session = rig.session()
    pids = {int(session.prompt(step)) for step in ("pid", "child")}
    expect("whether the agent and its child are running", pids <= {*living()}, True)
    session.server.stop()
    left = poll(lambda: sorted(pids & {*living()}), until=[], seconds=SECONDS_TO_DIE)
    rig.kill(session.server)
    expect("the processes left", left, [])


@group.check(
    "agent-death",
    "A prompt whose agent dies gets -32603 with the exit status, and the next one tries again.",
    disruptive=True,
)
def agent_death(rig: Rig) -> None:
    session = rig.session()
    refusal = session.refuses(-32603, "session/prompt", prompt=[text_block("crash 73")])
    expect("the error", str(refusal), containing("73"))
    expect("the next answer", session.prompt("say back again"), containing("back again"))


@group.check("stdout", "Stdout carries only JSON-RPC, whatever the agent prints.")
def stdout(rig: Rig) -> None:
    rig.session().prompt("raw Loading, please wait\nstderr A warning\nsay done")
    expect("other lines on stdout, in the whole run", list(rig.record.stray_output), [])
