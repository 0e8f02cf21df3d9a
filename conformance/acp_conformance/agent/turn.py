"""One prompt being answered: what a step can do."""

import threading
from collections.abc import Iterable, Iterator

from acp_conformance.agent.channel import REQUEST_CANCELLED, Channel, Json, RpcError, to_json
from acp_conformance.agent.sessions import Session

WITHDRAWN = RpcError(REQUEST_CANCELLED, "Request cancelled")


class Finished(Exception):
    """Ends the script with this answer to the prompt."""

    def __init__(self, outcome: Json | RpcError) -> None:
        self.outcome = outcome


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def chunk(text: str, kind: str = "agent_message_chunk") -> Json:
    return {"sessionUpdate": kind, "content": text_block(text)}


def update_line(session_id: str, update_json: str) -> str:
    params = f'{{"sessionId":"{session_id}","update":{update_json}}}'
    return f'{{"jsonrpc":"2.0","method":"session/update","params":{params}}}'


class Turn:
    def __init__(self, channel: Channel, session: Session, request_id: object) -> None:
        self.channel = channel
        self.session = session
        self.session_id = session.id
        """The id on the wire, which differs for a subagent."""
        self.request_id = request_id
        self.subagents: list[Turn] = []
        self.answered = False
        self._cancellation: Json | RpcError | None = None
        self._changed = threading.Condition()

    def answer(self, outcome: Json | RpcError) -> None:
        if not self.answered:
            self.answered = True
            self.channel.answer(self.request_id, outcome)

    def tree(self) -> Iterator["Turn"]:
        """This turn, and its subagents at any depth."""
        yield self
        for subagent in self.subagents:
            yield from subagent.tree()

    def unfinished(self) -> list["Turn"]:
        return [turn for turn in self.tree() if not turn.answered]

    def cancel(self, outcome: Json | RpcError) -> None:
        for turn in self.unfinished():
            with turn._changed:
                turn._cancellation = outcome
                turn._changed.notify_all()

    def stop_if_cancelled(self) -> None:
        if self._cancellation is not None:
            raise Finished(self._cancellation)

    def pause(self, seconds: float | None) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._cancellation is not None, seconds)
        self.stop_if_cancelled()

    def send_updates(self, updates_json: Iterable[str]) -> None:
        self.channel.write_lines(update_line(self.session_id, text) for text in updates_json)

    def send(self, update: Json) -> None:
        if self.session.keeps_updates:
            self.session.remember("update", {"sessionId": self.session_id, "update": update})
        self.send_updates([to_json(update)])

    def update(self, kind: str, /, **fields: object) -> None:
        self.send({"sessionUpdate": kind, **fields})

    def say(self, text: str, **fields: object) -> None:
        if self.session_id == self.session.id:
            self.session.remember("agent", text)
        self.send(chunk(text) | fields)

    def request(self, method: str, params: Json) -> Json:
        """Return the client's whole response. A cancel does not wait for it."""
        responses: list[Json] = []

        def receive(response: Json) -> None:
            with self._changed:
                responses.append(response)
                self._changed.notify_all()

        self.channel.request(method, {"sessionId": self.session_id, **params}, receive)
        with self._changed:
            self._changed.wait_for(lambda: responses or self._cancellation is not None)
        if not responses:
            self.stop_if_cancelled()
        return responses[0]

    def call(self, method: str, **params: object) -> Json:
        """Return the client's result, or raise its error."""
        response = self.request(method, params)
        if error := response.get("error"):
            raise RpcError(error["code"], error["message"])
        return response.get("result") or {}
