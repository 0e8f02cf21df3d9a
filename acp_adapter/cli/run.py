"""`run`: a turn, a command or a goal's rounds, with no editor."""

import os
import shutil
import sys
from argparse import Namespace
from contextlib import closing
from functools import partial

import anyio

from acp_adapter.cli import rounds
from acp_adapter.cli.answer import Answer
from acp_adapter.cli.lookup import find, opened, required_plugins
from acp_adapter.cli.plain import Failure, one_line, print_json
from acp_adapter.cli.race import race, until_interrupted
from acp_adapter.cli.rejections import Rejections
from acp_adapter.cli.stderr import inert_stderr
from acp_adapter.client import Adapter, CommandNode, RpcError, Session, spawn
from acp_adapter.client.reply import ReplyText, marks, result_text
from acp_adapter.store import open_store
from acp_projections.transcript import error_text
from acp_wire.codec import Json
from acp_wire.errors import AUTH_REQUIRED

_ENDINGS = {
    "cancelled": "The turn was cancelled.",
    "refusal": "The agent refused to go on.",
    "max_tokens": "The agent ran into its limit of tokens.",
    "max_turn_requests": "The agent ran into its limit of requests.",
}
_LOG_IN = "The agent needs a login. Log in with its own command, or give it its key."
_LINGER_SECONDS = 0.25  # some agents end their answer just after their reply
_LIMITS = ("max_tokens", "max_turn_requests")


def run(arguments: Namespace) -> int:
    if arguments.prompt == "-":
        arguments.prompt = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace").strip()
        if not arguments.prompt:
            raise Failure("There is no prompt on stdin.")
    if arguments.agent and not shutil.which(arguments.agent[0]):
        raise Failure("The agent's program was not found. Check the first word after --, and PATH.")
    if arguments.plugins:
        required_plugins(arguments)
    job = _Run(arguments)
    try:
        with closing(job.answer), inert_stderr() as stderr:
            anyio.run(until_interrupted, partial(job.work, stderr))
    finally:
        if arguments.json and job.session_id is not None:
            _print_result(arguments, job.session_id, job)
    if not job.finished:
        raise Failure(_ENDINGS["cancelled"])
    return 0


def _print_result(arguments: Namespace, id: str, job: "_Run") -> None:
    """Read after the adapter has exited, when even a cancelled turn is whole in the log."""
    with opened(arguments, id) as log:
        result = {"sessionId": id, "stopReason": job.stop_reason, "text": str(job.answer.text)}
        print_json({**result, "projections": log.fold.values()})


class _Run:
    def __init__(self, arguments: Namespace) -> None:
        self.answer = Answer(streams=not arguments.json)
        self.session_id: str | None = None
        self.stop_reason = "cancelled"
        self.finished = False
        self._arguments = arguments
        self._rejections = Rejections(self.answer.warn)
        self._cwd = os.getcwd()
        if arguments.session:
            with closing(open_store(arguments.store, create=False)) as store:
                info = find(store, arguments.session)
            self.session_id = info.id
            if os.path.isdir(info.cwd):
                self._cwd = info.cwd
            else:
                self.answer.warn(f"The folder {one_line(info.cwd)} is gone, so work moves here.")

    async def work(self, stderr: int) -> None:
        arguments = self._arguments
        plugins = [*arguments.plugins, *[rounds.PLUGIN] * bool(arguments.until)]
        try:
            async with spawn(
                arguments.agent,
                args=arguments.passed_on,
                plugins=plugins,
                on_permission=self._rejections.reject,
                stderr=stderr,
            ) as adapter:
                with adapter.frames() as frames:
                    await race(
                        partial(self._drive, adapter),
                        partial(self._rejections.tell_of_presets, frames),
                    )
        except RpcError as error:
            self.stop_reason = "error"
            if error.code == AUTH_REQUIRED:
                raise Failure(f"{_LOG_IN} It says: {error.message}") from error
            raise Failure(error_text(error.to_json())) from error

    async def _drive(self, adapter: Adapter) -> None:
        arguments = self._arguments
        if self.session_id is None:
            session = await adapter.new_session(self._cwd)
        else:
            session = await adapter.open_session(self.session_id, self._cwd)
        self.session_id = session.id
        elsewhere = "" if self._cwd == os.getcwd() else f" in {one_line(self._cwd)}"
        self.answer.note(f"Session {session.id}{elsewhere}")
        if session.values["status"]["state"] != "idle":
            self.answer.note("Another window is running a turn here. A prompt waits for its end.")
        if arguments.permissions not in (None, session.values["permissions"]["currentValue"]):
            outcome = await session.execute(f"/permissions {arguments.permissions}")
            if outcome.status != "success":
                raise Failure(outcome.text)
        if arguments.until:
            turn = partial(self._turn, session)
            goal = rounds.Rounds(session, arguments.until, self._cwd, turn, self.answer.note)
            await goal.drive(arguments.prompt, arguments.max_rounds or rounds.DEFAULT_ROUNDS)
            self.stop_reason = "end_turn"
        else:
            await self._turn(session, arguments.prompt)
        self.finished = True

    async def _turn(self, session: Session, prompt: str) -> None:
        outcomes: list[str] = []

        def take(update: Json) -> None:
            if marks(update).get("kind") == "command":
                outcomes.append(result_text(update))
            self.answer.take(update)

        self.stop_reason, self.answer.text = "cancelled", ReplyText()
        linger = _LINGER_SECONDS if self._arguments.agent else 0
        self.stop_reason = (await session.prompt(prompt, take, linger=linger)).stop_reason
        for outcome in outcomes:
            if _is_error(outcome, session):
                self.stop_reason = "error"
                raise Failure(outcome)
            self.answer.end_message()
            self.answer.say(outcome)
        self.answer.end_message()
        if not (outcomes or self._arguments.agent):
            raise Failure("That is no command, and no agent is named. Try /help.")
        # A limit ends only the round: the next one goes on from there.
        if self.stop_reason not in ("end_turn", *(_LIMITS if self._arguments.until else ())):
            raise Failure(_ENDINGS.get(self.stop_reason, f"The turn ended: {self.stop_reason}."))


def _is_error(outcome: str, session: Session) -> bool:
    """ACP has no word for a command that failed, but the log does."""
    commands = (node for node in reversed(session.nodes) if isinstance(node, CommandNode))
    return next((node.status == "error" for node in commands if node.text == outcome), False)
