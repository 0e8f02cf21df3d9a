"""Faults in history, admission and commands."""

from tests.conformance.faulty.edits import HISTORY, logged, omit, script
from tests.conformance.faulty.relay import on_notice, on_request, on_result

EXECUTE = "command.execute"


@on_result("history.empty", HISTORY, at="hasMore")
def always_has_more(reply):
    reply.result["hasMore"] = True


@on_result("history.envelope", HISTORY, at="time")
def counts_time_in_seconds(reply):
    for event in reply.result["events"]:
        event["time"] //= 1000


@on_result("history.turn", HISTORY, at="the log")
def settles_no_message(reply):
    omit(reply, logged(reply, "assistant/message"))


@on_result("history.surrogates", HISTORY, at="the messages")
def mends_each_half_alone(reply):
    for event in logged(reply, "assistant/message"):
        for block in event["data"]["message"]["content"]:
            block["text"] = block["text"].replace("\U0001f600", "\ufffd\ufffd")


@on_result("history.turn-end", HISTORY, at="the turns' ends")
def calls_every_turn_completed(reply):
    for event in logged(reply, "turn/end"):
        event["data"]["reason"] = {"kind": "completed"}


@on_result("history.tool-calls", HISTORY, at="the events' types")
def leaves_an_unfinished_call_open(reply):
    omit(reply, logged(reply, "tool/result")[-1:])


@on_request("history.max-messages", HISTORY, at="the page's seqs")
def gives_one_message_more(request):
    request.params["maxMessages"] += 1


@on_request("history.paging", HISTORY, at="the seqs from pages of 1")
def skips_an_event_between_pages(request):
    if "beforeSeq" in request.params:
        request.params["beforeSeq"] -= 1


@on_result("history.no-stream", HISTORY, at="the page's seqs")
def leaves_out_the_unsettled_stream_too(reply):
    if reply.params.get("stream") is False:
        omit(reply, logged(reply, "acp/update"))


@on_request("history.spellings", "_command.*", at="the reply to _command.execute")
def knows_no_underscore_prefix(request):
    request.refuse(-32601, "Method not found")


@on_request("history.no-agent", at="the reply to session.history")
def insists_on_initialize(request):
    request.relay.seen.add(request.message["method"])
    if "initialize" not in request.relay.seen:
        request.refuse(-32600, "Call initialize first")


@on_request("history.append", "session.append", at="the reply to session.append")
def takes_any_type(request):
    request.params["type"] = "x/" + request.params["type"].removeprefix("x/")


@on_request("history.expect-seq", "session.append", at="the reply to session.append")
def ignores_expect_seq(request):
    request.params.pop("expectSeq", None)


@on_result("history.search", "session.search", at="hits")
def points_at_the_start_of_the_log(reply):
    for hit in reply.result["hits"]:
        hit["seq"] = -1


@on_request("history.context", "session/prompt", at="the times the agent was told")
def forgets_the_context(request):
    request.call("context.set", section="editor", text=None)


@on_request("admission.matched", EXECUTE, at="read by another process")
def answers_before_it_commits(request):
    request.answer(result={"matched": True, "commandId": "promised"})


@on_request("admission.no-wait", EXECUTE, at="the reply to command.execute")
def waits_for_the_handler(request):
    request.call("session/prompt", prompt=[{"type": "text", "text": request.params["line"]}])


@on_request("admission.unmatched", EXECUTE, at="/helpful")
def matches_by_prefix(request):
    if request.params["line"].startswith("/help"):
        request.params["line"] = "/help"


@on_request("admission.syntax", EXECUTE, at="the run")
def squeezes_the_arguments(request):
    request.params["line"] = " ".join(request.params["line"].split())


@on_request("admission.order", "session.append", at="the seqs")
def lets_one_request_overtake_another(request):
    if request.params["data"] == {"n": 3}:
        request.hold()
    else:
        request.release()


@on_request("admission.during-turn", EXECUTE, at="the reply to command.execute")
@on_request("admission.prompts-wait", "session/prompt", at="the reply to session/prompt")
@on_request("windows.one-turn", "session/prompt", at="the reply to session/prompt")
def is_busy_during_a_turn(request):
    if request.turn_is_running():
        request.refuse(409, "A turn is running")


@on_result("commands.list", "command.list", at="the names")
def lists_only_its_own_commands(reply):
    reply.result["commands"] = [c for c in reply.result["commands"] if c["name"] != "perform"]


@on_result("commands.paired-in-history", HISTORY, at="in history")
def logs_done_twice(reply):
    reply.result["events"] += logged(reply, "command/done")


@on_notice("commands.paired-in-frames", "session/event", at="in frames")
def sends_no_frame_for_a_run(frame):
    if frame.params["event"]["type"] == "command/run":
        frame.drop()


@on_result("commands.error", HISTORY, at="in history")
def calls_every_command_a_success(reply):
    for event in logged(reply, "command/done"):
        event["data"]["kind"] = "success"


@on_request("commands.as-prompt", "session/prompt", at="the log")
def tells_the_agent_of_a_command(request):
    if script(request).startswith("/"):
        text = f"The user typed {script(request)}"
        request.call("session/prompt", prompt=[{"type": "text", "text": text}])


@on_result("commands.agents-own", HISTORY, at="the log")
def logs_the_agents_command_as_a_plain_turn(reply):
    omit(reply, logged(reply, "command/run") + logged(reply, "command/done"))
