"""Faults in JSON-RPC, in standard ACP and in the limits."""

from tests.conformance.faulty.edits import HISTORY, chunk, is_chunk, recode, said
from tests.conformance.faulty.relay import (
    notification,
    on_batch,
    on_error,
    on_line,
    on_notice,
    on_request,
    on_result,
)


@on_error("rpc.parse-error", at="a torn line")
def calls_a_torn_line_invalid(reply):
    recode(reply, -32700, -32600)


@on_error("rpc.invalid-request", at="a number")
def calls_an_invalid_request_torn(reply):
    recode(reply, -32600, -32700)


@on_error("rpc.method-not-found", at="error > code")
def takes_the_blame_for_an_unknown_method(reply):
    recode(reply, -32601, -32603)


@on_error("rpc.invalid-params", at="a bad sessionId")
def does_not_name_the_field(reply):
    reply.message["error"] = {"code": reply.error["code"], "message": "Invalid params"}


@on_error("rpc.unknown-session", at="error > code")
def calls_an_unknown_session_a_bad_param(reply):
    recode(reply, -32002, -32602)


@on_error("rpc.ids", at="the id '7'")
def turns_ids_into_numbers(reply):
    reply.message["id"] = int(reply.message["id"])


@on_request("rpc.notification", at="the replies to a notification")
def answers_a_notification(request):
    if "id" not in request.message:
        request.refuse(-32601, "Method not found")


@on_batch("rpc.batch", at="the reply to a batch")
def answers_a_batch_line_by_line(batch):
    batch.onward = batch.message


@on_line("rpc.line-endings", at="blank lines")
def chokes_on_a_blank_line(line):
    if line.message.isspace():
        line.onward = [b"{\n"]


@on_result("acp.initialize", "initialize", at="protocolVersion")
def answers_another_version(reply):
    reply.result["protocolVersion"] = 2


@on_result("acp.new", "session/new", at="the updates before the reply")
def updates_a_session_not_yet_named(reply):
    reply.onward.insert(0, chunk(reply.result["sessionId"], "early"))


@on_notice("acp.prompt", "session/update", at="the text before the reply")
def holds_the_last_chunk(notice):
    if said(notice) == "w19 ":
        notice.hold()


@on_result("acp.prompt", "session/prompt")
def sends_it_after_the_reply(reply):
    reply.release()


@on_result("acp.cancel", "session/prompt", at="a cancelled prompt")
def hides_that_a_turn_was_cancelled(reply):
    reply.result["stopReason"] = "end_turn"


@on_error("acp.agent-error", "session/prompt", at="the error > message")
def rewords_the_agents_error(reply):
    reply.error["message"] = f"The agent failed: {reply.error['message']}"


@on_line("acp.permission", at="what the agent heard")
def turns_yes_into_no(line):
    line.onward = [line.message.replace(b'"optionId": "yes"', b'"optionId": "no"')]


@on_notice("acp.pass-through", "_vendor/*", at="the agent's request")
def drops_meta(notice):
    del notice.params["_meta"]


@on_notice("acp.load", "session/update", at="the replay")
def replays_no_tool_calls(notice):
    if notice.params["update"]["sessionUpdate"] == "tool_call":
        notice.drop()


@on_request("acp.resume", "session/resume", at="the replayed messages")
def replays_on_resume(request):
    request.message["method"] = "session/load"


@on_result("acp.list", "session/list", at="our sessions in the list")
def lists_oldest_first(reply):
    reply.result["sessions"].reverse()


@on_request("acp.close", "session/close", at="the closed sessions in the list")
def deletes_on_close(request):
    request.message["method"] = "session/delete"


@on_request("acp.delete", "session/delete", at="the reply to session.history")
def only_cancels_on_delete(request):
    request.answer(result={})
    request.onward = [notification("session/cancel", sessionId=request.session)]


@on_request("acp.missing", "session/close", at="session/close of a missing session")
def refuses_to_close_what_is_gone(request):
    request.refuse(-32002, "Session not found")


@on_notice("sdk.models", "session/update", at="SessionNotification")
def sends_content_as_a_bare_string(notice):
    if is_chunk(notice):
        notice.params["update"]["content"] = said(notice)


@on_request("limits.deep-line", at="nested 250 deep")
@on_request("limits.long-line", at="above 64 MiB")
def takes_a_line_of_any_size(request):
    if request.message["id"] in ("deep", "long"):
        request.params.clear()


@on_result("limits.page", HISTORY, at="the number of events")
def cuts_a_page_too_short(reply):
    del reply.result["events"][:-1000]


@on_result("limits.truncated", HISTORY, at="the longest line")
def serves_a_big_event_whole(reply):
    for event in reply.result["events"]:
        if event.pop("truncated", False):
            event["data"] = {"text": "x" * (16 << 20)}
