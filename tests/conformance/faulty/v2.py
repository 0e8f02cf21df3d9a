"""Faults in ACP 2."""

from tests.conformance.faulty.relay import on_notice, on_request, on_result


def on_update(check_id, kind, *, at=None):
    """A hook that gets each update of a kind, with its notification."""

    def register(act):
        @on_notice(check_id, "session/update", at=at)
        def hook(notice):
            if notice.params["update"]["sessionUpdate"] == kind:
                act(notice.params["update"], notice)

        return act

    return register


@on_request("v2.initialize", "initialize", at="the reply to a request for 3")
def falls_back_to_1_from_an_unknown_version(request):
    if request.params["protocolVersion"] > 2:
        request.params["protocolVersion"] = 1


@on_result("v2.prompt", "session/prompt", at="the user's messages")
def replies_with_another_id_than_the_echos(reply):
    reply.result["messageId"] = "other"


@on_update("v2.endings", "state_update", at="a failed turn")
def leaves_out_the_error(update, _):
    update.pop("error", None)


@on_update("v2.cancel", "state_update", at="a cancelled turn")
def hides_that_work_was_cancelled(update, _):
    if "stopReason" in update:
        update["stopReason"] = "end_turn"


@on_update("v2.close", "state_update", at="the updates before the reply")
def holds_the_idle_state(update, notice):
    if update["state"] == "idle":
        notice.hold()


@on_result("v2.close", "session/close")
def sends_it_after_the_reply(reply):
    reply.release()


@on_update("v2.permission", "state_update", at="the states")
def never_requires_action(update, notice):
    if update["state"] == "requires_action":
        notice.drop()


@on_update("v2.updates", "tool_call_update", at="the updates of ACP 1")
def opens_a_call_as_in_version_1(update, _):
    if "title" in update:
        update["sessionUpdate"] = "tool_call"


@on_update("v2.replay", "replay_complete", at="the replay's markers")
def does_not_mark_the_end_of_a_replay(_, notice):
    notice.drop()


@on_request("v2.retry", "session/prompt", at="the id of a retry")
def ignores_the_key(request):
    request.params.pop("idempotencyKey", None)


@on_result("v2.options", "session/set_config_option", at="the options")
def names_options_as_in_version_1(reply):
    for option in reply.result["configOptions"]:
        option["id"] = option.pop("configId")


@on_update("v2.commands", "available_commands_update", at="the commands")
def lists_commands_without_a_type(update, _):
    for command in update["availableCommands"]:
        command.pop("type", None)


@on_update("v2.v1-editor", "plan", at="the updates of ACP 2")
@on_update("v2.other-version", "plan", at="the updates of ACP 2")
def sends_a_plan_operation_unasked(update, _):
    plan = {"planId": "todos", "type": "items", "entries": update.pop("entries")}
    update.update(sessionUpdate="plan_update", plan=plan)


@on_update("sdk.v2-models", "agent_message_chunk", at="UpdateSessionNotification")
def sends_a_chunk_without_its_message_id(update, _):
    del update["messageId"]
