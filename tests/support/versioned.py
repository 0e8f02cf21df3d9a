"""An editor of either version of ACP. It checks every message, and tells what it would show."""

from base64 import b64decode

from tests.support.editor import Editor, text_block
from tests.support.official import violations

ALL_OF_VERSION_1 = {"subagents": {}, "plan": {}, "session": {"notices": {}, "cursors": {}}}


class VersionedEditor(Editor):
    def __init__(self, command, cwd, version, **how):
        self.version, self.sent = version, []
        super().__init__(command, cwd, **how)

    def __exit__(self, *details):
        super().__exit__(*details)
        broken = violations(self.sent, self.received, self.version)
        assert not broken, broken

    def send(self, message):
        self.sent.append(message)
        super().send(message)

    def refusal(self, method, **params):
        """The error for a request that breaks the schema on purpose."""
        error = self.error(method, **params)
        self.sent[-1] = {**self.sent[-1], "method": "_unchecked"}
        return error

    def initialize(self, capabilities=None):
        if self.version == 1:
            return super().initialize(capabilities or {})
        info = {"name": "test", "version": "1"}
        offered = capabilities or {}
        self.initialized = self.call(
            "initialize", protocolVersion=2, info=info, capabilities=offered
        )
        return self.initialized

    def reopen(self, session):
        """With a replay."""
        if self.version == 1:
            return self.load(session)
        return self.resume(session, replayFrom={"type": "start"})

    def begin(self, session, script, **params):
        blocks = [text_block(script)] if isinstance(script, str) else script
        return self.mark(), session.start("session/prompt", prompt=blocks, **params)

    def ending(self, session, begun):
        """Its stop reason, or its error."""
        since, request = begun
        response = self.response(request)
        if self.version == 1 or "error" in response:
            return response.get("error") or response["result"]["stopReason"]

        def ended():
            return [u for u in session.updates("state_update", since=since) if "stopReason" in u]

        idle = self.wait_until(ended)[0]
        return idle.get("error") or idle["stopReason"]

    def turn(self, session, script, **params):
        return self.ending(session, self.begin(session, script, **params))


def states(session, since=0):
    """Without repeats, which only bring further details."""
    told = [update["state"] for update in session.updates("state_update", since=since)]
    return [state for at, state in enumerate(told) if told[at - 1 : at] != [state] or not at]


def screen(session, since=0):
    """Messages as (role, text) and tool calls as (title, status, output), in their places."""
    rows, terminals, last = {}, {}, None
    for update in session.updates(since=since):
        kind = update["sessionUpdate"]
        if (role := kind.removesuffix("_chunk")) in (
            "user_message",
            "agent_message",
            "agent_thought",
        ):
            is_run = last and last[0] == role and isinstance(last[1], int)
            last = role, update.get("messageId") or (last[1] if is_run else len(rows))
            blocks = update["content"] if role == kind else [*rows.get(last, []), update["content"]]
            rows[last] = blocks
        elif kind in ("tool_call", "tool_call_update", "tool_call_content_chunk"):
            call = rows.setdefault(last := ("call", update["toolCallId"]), {"content": []})
            is_piece = kind.endswith("chunk")
            call |= {"content": [*call["content"], update["content"]]} if is_piece else update
        elif kind == "terminal_output_chunk":
            id = update["terminalId"]
            terminals[id] = terminals.get(id, b"") + b64decode(update["data"])
        elif kind == "terminal_update" and update.get("output"):
            terminals[update["terminalId"]] = b64decode(update["output"]["data"])

    def text_of(item):
        if item["type"] == "terminal":
            return terminals.get(item["terminalId"], b"").decode()
        if item["type"] == "diff":
            return item["patch"]["text"] if "changes" in item else item["newText"]
        return item.get("content", item).get("text", "")

    shown = [
        (row.get("title"), row.get("status"), "".join(map(text_of, row["content"] or [])).strip())
        if role == "call"
        else (role, "".join(map(text_of, row)).strip())
        for (role, _), row in rows.items()
    ]
    return [row for row in shown if row[1] != ""]
