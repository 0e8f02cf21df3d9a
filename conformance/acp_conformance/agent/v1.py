"""The methods that are ACP 1's own."""

import time

from acp_conformance.agent.channel import Json
from acp_conformance.agent.methods import Agent, Handler
from acp_conformance.agent.sessions import Session, client_of
from acp_conformance.agent.turn import Turn, chunk


class AgentV1(Agent):
    def _methods(self) -> dict[str, Handler]:
        optional = {
            "load": self._load,
            "resume": self._resume,
            "close": self._close,
            "list": self._list,
            "fork": self._fork,
        }
        return {
            "initialize": self._initialize,
            "authenticate": self._login,
            "session/prompt": self._prompt,
            "session/set_mode": self._set_mode,
            **{f"session/{name}": optional[name] for name in self._options.can},
        }

    def _initialize(self, request_id: object, params: Json) -> None:
        self._client = client_of(params)
        can = self._options.can
        result = {
            "protocolVersion": 1,
            "agentCapabilities": {
                "loadSession": "load" in can,
                "promptCapabilities": {"image": True, "embeddedContext": True},
                "sessionCapabilities": {name: {} for name in can if name != "load"},
            },
            "authMethods": [{"id": "token", "name": "Token"}] if self._options.auth else [],
        }
        if not self._options.anonymous:
            result["agentInfo"] = {"name": self._options.name, "version": "1"}
        self._channel.answer(request_id, result)

    def _load(self, request_id: object, params: Json) -> None:
        session = self._reopen(params)
        if self._options.late_replay is None:
            self._replay(session)
        self._announce(request_id, session)
        if self._options.late_replay is not None:
            time.sleep(self._options.late_replay / 1000)  # a prompt waits, unread
            self._replay(session)

    def _replay(self, session: Session) -> None:
        everything = self._options.replay_all
        for kind, value in session.transcript():
            if kind == "user" or (kind == "agent" and not everything):
                self._update(session, chunk(value, f"{kind}_message_chunk"))
            elif kind == "update" and everything:
                self._channel.notify("session/update", value)
        if not everything:
            self._update(session, {"sessionUpdate": "plan", "entries": []})

    def _resume(self, request_id: object, params: Json) -> None:
        self._announce(request_id, self._reopen(params))

    def _close(self, request_id: object, params: Json) -> None:
        session = self._session(params)
        self._cancel_turns(session.id)
        del self._sessions[session.id]
        self._channel.answer(request_id, {})

    def _set_mode(self, request_id: object, params: Json) -> None:
        self._session(params).settings.set_mode(params["modeId"])
        self._channel.answer(request_id, {})

    def _prompt(self, request_id: object, params: Json) -> None:
        session = self._session(params)
        script = self._insert(session, params["prompt"])
        if self._options.echo_prompt:
            for block in params["prompt"]:
                self._update(session, {"sessionUpdate": "user_message_chunk", "content": block})
        self._start(Turn(self._channel, session, request_id), script)
