"""A session whose editor speaks ACP 2, where a turn ends with a state and not with a reply."""

from acp_conformance.expect import TEXT, Json, expect
from acp_conformance.session import Session, text_block

FROM_START = {"type": "start"}


def state(name: str, **fields: object) -> Json:
    """The pattern of a `state_update`."""
    return {"sessionUpdate": "state_update", "state": name, **fields}


def of_kind(updates: list[Json], *kinds: str) -> list[Json]:
    return [update for update in updates if update["sessionUpdate"] in kinds]


def messages_of(role: str, updates: list[Json]) -> dict[str, str]:
    """The text that an editor shows, by message id: chunks append, and a whole message replaces."""
    texts: dict[str, str] = {}
    for update in of_kind(updates, f"{role}_message", f"{role}_message_chunk"):
        expect(f"a piece of a message of the {role}", update, {"messageId": TEXT})
        text = texts.get(update["messageId"], "")
        if update["sessionUpdate"].endswith("_chunk"):
            text += update["content"].get("text", "")
        elif "content" in update:
            text = "".join(block.get("text", "") for block in update["content"] or [])
        texts[update["messageId"]] = text
    return texts


class SessionV2(Session):
    def submit(self, script: str, **params: object) -> str:
        """Send a prompt, and return the id of its message."""
        result = self.call("session/prompt", prompt=[text_block(script)], **params)
        expect("the reply to session/prompt", result, {"messageId": TEXT})
        message_id: str = result["messageId"]
        return message_id

    def wait_idle(self, since: int) -> list[Json]:
        """Return the updates up to the `idle` that follows `running`, which is the last of them."""
        running = self.wait_update(state("running"), since)
        idle = self.wait_update(state("idle"), self.server.received.index(running, since))
        return [*self.updates(since, before=idle), idle["params"]["update"]]

    def turn(self, script: str) -> list[Json]:
        since = self.server.mark()
        self.submit(script)
        return self.wait_idle(since)

    def resume(self, **params: object) -> list[Json]:
        """Return the updates that come before the reply."""
        since = self.server.mark()
        request_id = self.start("session/resume", cwd=self.cwd, **params)
        self.server.result(request_id)
        return self.updates(since, before=self.server.response(request_id))
