"""The methods that the scripted agent serves."""

import threading
import time
from collections.abc import Callable

from acp_conformance.agent import steps, subagents  # noqa: F401 (importing registers the steps)
from acp_conformance.agent.channel import (
    AUTH_REQUIRED,
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    NOT_FOUND,
    Channel,
    Json,
    RpcError,
    crash,
)
from acp_conformance.agent.options import Options
from acp_conformance.agent.script import Step, parse, run
from acp_conformance.agent.sessions import Client, Session, Settings, client_of
from acp_conformance.agent.transcripts import Transcripts, now
from acp_conformance.agent.turn import WITHDRAWN, Turn, chunk


class Agent:
    """Handlers run on the reading thread and answer for themselves; each turn has a thread."""

    def __init__(self, options: Options, channel: Channel) -> None:
        self._options = options
        self._channel = channel
        self._transcripts = Transcripts(options.state)
        self._sessions: dict[str, Session] = {}
        self._turns: list[Turn] = []
        self._waits: set[object] = set()
        self._authenticated = not options.auth
        self._client = Client()
        optional = {
            "load": self._load,
            "resume": self._resume,
            "close": self._close,
            "list": self._list,
            "fork": self._fork,
        }
        self._requests: dict[str, Callable[[object, Json], None]] = {
            "initialize": self._initialize,
            "authenticate": self._authenticate,
            "session/new": self._new,
            "session/prompt": self._prompt,
            "session/set_mode": self._set_mode,
            "session/set_config_option": self._set_option,
            "_echo": channel.answer,
            "_wait": lambda request_id, _: self._waits.add(request_id),
            **{f"session/{name}": optional[name] for name in options.can},
        }

    def handle(self, message: Json) -> None:
        method, params = message["method"], message.get("params", {})
        if method == self._options.crash_on:
            crash(1)
        if "id" not in message:
            self._notified(method, params)
            return
        try:
            if method not in self._requests:
                raise RpcError(METHOD_NOT_FOUND, f"Method not found: {method}")
            self._requests[method](message["id"], params)
        except RpcError as error:
            self._channel.answer(message["id"], error)
        except (KeyError, TypeError) as error:
            problem = f"Missing or wrong field in the params of {method}: {error}"
            self._channel.answer(message["id"], RpcError(INVALID_PARAMS, problem))

    def _notified(self, method: str, params: object) -> None:
        match method, params:
            case "session/cancel", {"sessionId": session_id}:
                self._cancel_turns(session_id)
            case "$/cancel_request", {"requestId": str() | int() as request_id}:
                if request_id in self._waits:
                    self._waits.remove(request_id)
                    self._channel.answer(request_id, WITHDRAWN)
                for turn in self._turns:
                    if turn.request_id == request_id and not turn.answered:
                        turn.cancel(WITHDRAWN)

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

    def _authenticate(self, request_id: object, params: Json) -> None:
        self._authenticated = True
        self._channel.answer(request_id, {})

    def _new(self, request_id: object, params: Json) -> None:
        self._require_login()
        session = self._open(self._transcripts.create(params["cwd"]), params)
        result = {"sessionId": session.id, **session.settings.describe()}
        if not self._options.early:
            self._announce(request_id, session, result)
            return
        self._list_commands(session)
        options = session.settings.config_options()
        self._update(session, {"sessionUpdate": "config_option_update", **options})
        self._update(session, {"sessionUpdate": "usage_update", "used": 0, "size": 1000})
        self._channel.answer(request_id, result)

    def _load(self, request_id: object, params: Json) -> None:
        session = self._reopen(params)
        if self._options.late_replay is None:
            self._replay(session)
        self._announce(request_id, session, session.settings.describe())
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

    def _list(self, request_id: object, params: Json) -> None:
        self._require_login()
        given = dict(params or {})
        page = self._transcripts.page(
            given.get("cwd"), given.get("cursor"), self._options.page_size
        )
        page["sessions"] = [row | self._options.row for row in page["sessions"]]
        self._channel.answer(request_id, page)

    def _fork(self, request_id: object, params: Json) -> None:
        self._require_login()
        fork_id = self._transcripts.fork(params["sessionId"], params["cwd"], params.get("cursorId"))
        session = self._open(fork_id, params)
        self._announce(request_id, session, {"sessionId": fork_id, **session.settings.describe()})

    def _resume(self, request_id: object, params: Json) -> None:
        session = self._reopen(params)
        self._announce(request_id, session, session.settings.describe())

    def _close(self, request_id: object, params: Json) -> None:
        session = self._session(params)
        self._cancel_turns(session.id)
        del self._sessions[session.id]
        self._channel.answer(request_id, {})

    def _set_mode(self, request_id: object, params: Json) -> None:
        self._session(params).settings.set_mode(params["modeId"])
        self._channel.answer(request_id, {})

    def _set_option(self, request_id: object, params: Json) -> None:
        settings = self._session(params).settings
        settings.set_option(params["configId"], params["value"])
        self._channel.answer(request_id, settings.config_options())

    def _prompt(self, request_id: object, params: Json) -> None:
        session = self._session(params)
        if session.failure:
            raise session.failure
        texts = [block["text"] for block in params["prompt"] if block["type"] == "text"] or [""]
        script = self._script(texts)
        for text in texts:
            session.remember("user", text)
        session.remember("info", {"updatedAt": now()})
        if self._options.echo_prompt:
            for block in params["prompt"]:
                self._update(session, {"sessionUpdate": "user_message_chunk", "content": block})
        turn = Turn(self._channel, session, request_id)
        self._turns = [*(earlier for earlier in self._turns if earlier.unfinished()), turn]
        threading.Thread(target=run, args=(turn, script), daemon=True).start()

    def _script(self, texts: list[str]) -> list[Step]:
        first, *rest = texts[0].split(maxsplit=1) or [""]
        if not (first.startswith("/") and first[1:] in self._options.commands):
            return parse(texts[-1]) or [(steps.echo, (texts[-1],))]
        if first == "/quiet":
            return []
        args = "".join(rest)
        return parse(args) or [(steps.say, (f"ran {first}: {args}",))]

    def _require_login(self) -> None:
        if not self._authenticated:
            raise RpcError(AUTH_REQUIRED, "Authentication required")

    def _open(self, session_id: str, params: Json) -> Session:
        settings, keeps_updates = Settings(self._options.plan), self._options.replay_all
        session = Session(
            session_id, params["cwd"], settings, self._client, self._transcripts, keeps_updates
        )
        self._sessions[session_id] = session
        return session

    def _reopen(self, params: Json) -> Session:
        self._require_login()
        if self._options.fail_load is not None:
            raise RpcError(self._options.fail_load, "Scripted failure to reopen the session")
        self._transcripts.read(params["sessionId"])
        return self._open(params["sessionId"], params)

    def _session(self, params: Json) -> Session:
        if params["sessionId"] not in self._sessions:
            raise RpcError(NOT_FOUND, f"No such session: {params['sessionId']}")
        return self._sessions[params["sessionId"]]

    def _announce(self, request_id: object, session: Session, result: Json) -> None:
        self._channel.answer(request_id, result)
        if self._options.commands:
            self._list_commands(session)

    def _list_commands(self, session: Session) -> None:
        commands = [
            {"name": name, "description": f"The agent's /{name}", "input": {"hint": "steps"}}
            for name in self._options.commands
        ]
        update = {"sessionUpdate": "available_commands_update", "availableCommands": commands}
        self._update(session, update)

    def _update(self, session: Session, update: Json) -> None:
        self._channel.notify("session/update", {"sessionId": session.id, "update": update})

    def _cancel_turns(self, session_id: object) -> None:
        for turn in (turn for top in self._turns for turn in top.tree()):
            if turn.session_id == session_id:
                turn.cancel({"stopReason": "cancelled"})
