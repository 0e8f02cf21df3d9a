"""Faults in the projections block, in frames and in the folds."""

from tests.conformance.faulty.edits import HISTORY, logged, script, values
from tests.conformance.faulty.relay import notification, on_notice, on_request, on_result

SUBSCRIBE = "session.subscribe"


@on_result("projections.block", HISTORY, at="the keys")
def leaves_out_null_values(reply):
    block = reply.result["projections"]
    block["values"] = {key: value for key, value in values(reply).items() if value is not None}


@on_result("projections.as-of-seq", HISTORY, at="asOfSeq")
def gives_the_next_seq(reply):
    reply.result["projections"]["asOfSeq"] += 1


@on_result("projections.tail-only", HISTORY, at="projections")
def puts_a_block_on_every_page(reply):
    reply.result.setdefault("projections", {"asOfSeq": 0, "values": {}})


@on_request("projections.keys", HISTORY, at="the keys")
@on_request("frames.narrowed", SUBSCRIBE, at="the frames' keys")
def ignores_keys(request):
    request.params.pop("keys", None)


@on_result("projections.whole-log", HISTORY, at="todos")
def folds_only_the_page(reply):
    if not logged(reply, "todo/write"):
        values(reply)["todos"] = None


@on_notice("frames.subscribed-first", "session/subscribed", at="the frames")
def holds_the_opening_frame(frame):
    frame.hold()


@on_notice("frames.subscribed-first", "session/event")
def sends_it_second(frame):
    frame.release()


@on_request("frames.only-on-request", "session/prompt", at="the frames")
def subscribes_unasked(request):
    request.call(SUBSCRIBE)


@on_notice("frames.events", "session/event", at="the frames' seqs")
@on_notice("windows.frames", "session/event", at="the other window's frames")
def sends_an_event_twice(frame):
    if frame.params["event"]["type"] == "turn/start":
        frame.onward *= 2


@on_request("frames.catch-up", SUBSCRIBE, at="the frames' seqs")
def catches_up_from_after_seq_itself(request):
    request.params["afterSeq"] -= 1


@on_notice("frames.order", "session/event", at="a projection frame")
def holds_the_event_that_changes_todos(frame):
    if frame.params["event"]["type"] == "todo/write":
        frame.hold()


@on_notice("frames.order", "session/projection")
def sends_it_after_its_projection(frame):
    if frame.params["key"] == "todos":
        frame.release()


@on_notice("frames.baseline", "session/projection", at="the client's values")
def sends_only_a_keys_first_change(frame):
    if frame.params["key"] in frame.relay.seen:
        frame.drop()
    frame.relay.seen.add(frame.params["key"])


@on_notice("frames.unchanged", "session/event", at="the projection frames")
def sends_a_value_with_every_event(frame):
    seq = frame.params["event"]["seq"]
    value = {"sessionId": frame.session, "key": "title", "value": None, "seq": seq}
    frame.onward.append(notification("session/projection", **value))


@on_notice("frames.spelling", "_session/*", at="the frames' methods")
def drops_the_underscore_prefix(frame):
    frame.message["method"] = frame.message["method"].removeprefix("_")


@on_request("frames.unsubscribe", "session.unsubscribe", at="the frames")
def stays_subscribed(request):
    request.answer(result={})


@on_notice("frames.deleted", "session/deleted", at="the last frame")
def clears_the_title_afterwards(frame):
    value = {"sessionId": frame.session, "key": "title", "value": None, "seq": 0}
    frame.onward.append(notification("session/projection", **value))


@on_request("fold.title", "session/prompt", at="after /rename")
def lets_the_agent_overrule_the_user(request):
    if script(request).endswith("again"):
        request.params["prompt"][0]["text"] = script(request).replace("title", "/rename")


@on_result("fold.todos", HISTORY, at="a turn after a plan")
def clears_todos_at_a_new_turn(reply):
    events = [e for e in reply.result["events"] if e["type"] in ("turn/start", "todo/write")]
    if events and events[-1]["type"] == "turn/start":
        values(reply)["todos"] = None


@on_result("fold.plan", HISTORY, at="after '/plan'")
def enters_plan_mode_at_once(reply):
    if values(reply)["plan"]["pending"]:
        values(reply)["plan"] = {"active": not values(reply)["plan"]["active"], "pending": False}


@on_request("fold.goal", "goal.clear", at="after clear")
def keeps_a_cleared_goal(request):
    request.answer(result={"cleared": True})


@on_request("fold.goal-ref", "goal.edit", at="the reply to goal.edit")
def takes_a_stale_ref(request):
    goal = request.call(HISTORY)["projections"]["values"]["goal"]["goal"]
    request.params["ref"]["revision"] = goal["revision"]


@on_result("fold.permissions", HISTORY, at="after read-only")
def keeps_the_default_preset(reply):
    values(reply)["permissions"]["currentValue"] = "ask"


@on_notice("fold.request-header", "session/event", at="two equal turns")
def sends_the_header_with_every_turn(frame):
    if frame.params["event"]["type"] == "turn/start":
        seq = frame.params["event"]["seq"]
        header = {"sessionId": frame.session, "key": "requestHeader", "value": {}, "seq": seq}
        frame.onward.append(notification("session/projection", **header))


@on_result("fold.request-context", HISTORY, at="after a turn on large")
def keeps_the_first_model(reply):
    if context := values(reply)["requestContext"]:
        context["model"] = "small"


@on_result("fold.usage", HISTORY, at="after two updates")
def sums_usage(reply):
    if reports := logged(reply, "usage/report"):
        values(reply)["usage"]["used"] = sum(report["data"]["used"] for report in reports)


@on_result("fold.status", HISTORY, at="while the agent asks")
def never_waits(reply):
    status = values(reply)["status"]
    status["state"] = status["state"].replace("waiting", "running")
