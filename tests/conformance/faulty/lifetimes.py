"""Faults in forks, in several windows, and around a process's end."""

import subprocess

from tests.conformance.faulty.edits import HISTORY, is_chunk, is_foreign, logged, omit, said, values
from tests.conformance.faulty.relay import on_error, on_exit, on_notice, on_request, on_result

FORK = "session.fork"


@on_request("fork.copy", FORK, at="the fork's log")
def forks_an_empty_log(request):
    request.params["atSeq"] = -1


@on_request("fork.at-seq", FORK, at="the fork's marks")
def stops_before_at_seq(request):
    request.params["atSeq"] -= 1


@on_request("fork.at-cursor", "session/fork", at="the fork's messages")
def ignores_the_cursor(request):
    request.params.pop("cursorId", None)


@on_notice("subagents.replay", "session/update", at="what the child said")
def loses_a_childs_words(notice):
    if is_chunk(notice) and said(notice) == "Looking.":
        notice.params["update"]["content"]["text"] = ""


@on_request("fork.independent", FORK, at="the parent's marks")
@on_request("fork.outlives-parent", FORK, at="the reply to session.history")
def shares_the_parents_log(request):
    request.answer(result={"sessionId": request.session})


@on_result("fork.open-turn", HISTORY, at="the fork's turn/end")
def copies_a_turn_open(reply):
    if is_foreign(reply):
        omit(reply, logged(reply, "turn/end"))


@on_notice("windows.updates", "session/update", at="the user's message")
def shows_only_the_agents_side(notice):
    if notice.params["update"]["sessionUpdate"] == "user_message_chunk":
        notice.drop()


@on_result("windows.appends", "session.append", at="the seqs given out")
def counts_seqs_by_itself(reply):
    reply.result["seq"] = len(reply.relay.seen)
    reply.relay.seen.add(reply.result["seq"])


@on_request("windows.cancel", "session/cancel", at="the reply to session/prompt")
def cancels_only_its_own_turns(request):
    if is_foreign(request):
        request.drop()


@on_result("windows.live-turn", HISTORY, at="while it ran")
def closes_any_open_turn(reply):
    if is_foreign(reply) and not logged(reply, "turn/end"):
        data = {"turn": 1, "reason": {"kind": "interrupted"}}
        reply.result["events"].append(
            {**reply.result["events"][-1], "type": "turn/end", "data": data}
        )


@on_result("restart.history", HISTORY, at="todos")
def keeps_todos_in_memory_only(reply):
    if is_foreign(reply):
        values(reply)["todos"] = None


@on_result("restart.pending-plan", HISTORY, at="after the restart")
def keeps_the_wish_for_plan_mode_in_memory_only(reply):
    if is_foreign(reply):
        values(reply)["plan"]["pending"] = False


@on_request("restart.go-on", "session/prompt", at="the times that the new agent was told")
def hands_over_with_every_prompt(request):
    if is_foreign(request):
        first = next(e for e in request.call(HISTORY)["events"] if e["type"] == "user/message")
        request.params["prompt"][:0] = first["data"]["content"]


@on_result("repair.committed", HISTORY, at="the start of the log")
def loses_the_stream_in_a_kill(reply):
    if is_foreign(reply):
        omit(reply, logged(reply, "acp/update")[10:])


@on_result("repair.turn", HISTORY, at="the log")
def leaves_a_dead_turns_call_open(reply):
    omit(reply, logged(reply, "tool/result"))


@on_result("repair.command", HISTORY, at="after the kill")
def calls_a_dead_command_a_success(reply):
    for event in logged(reply, "command/done"):
        event["data"]["kind"] = "success"


@on_exit("process.end-of-input", at="the exit status")
def exits_with_an_error(status):
    status.onward = [1]


@on_notice("process.agent-tree", "session/update", at="the processes left")
def lets_the_agents_processes_live_on(notice):
    if said(notice).isdigit():
        quiet = subprocess.DEVNULL
        survivor = subprocess.Popen(["sleep", "60"], stdin=quiet, stdout=quiet, stderr=quiet)
        notice.params["update"]["content"]["text"] = str(survivor.pid)


@on_error("process.agent-death", "session/prompt", at="the error")
def hides_the_exit_status(reply):
    reply.message["error"] = {"code": reply.error["code"], "message": "Internal error"}


@on_result("process.stdout", "initialize", at="other lines on stdout")
def prints_a_banner(reply):
    reply.onward.insert(0, b"Server ready\n")


@on_result("background.continuing", HISTORY, at="the log")
def does_not_mark_a_call_that_goes_on(reply):
    for event in logged(reply, "tool/result"):
        del event["data"]["continuing"]


@on_result("background.amend", HISTORY, at="the log")
@on_result("background.orphan", HISTORY, at="the log after")
def never_ends_a_continuing_call(reply):
    omit(reply, logged(reply, "tool/amend"))


@on_result("background.late-amend", HISTORY, at="the log")
def amends_with_only_what_changed(reply):
    for event in logged(reply, "tool/amend"):
        del event["data"]["toolCall"]["title"]
