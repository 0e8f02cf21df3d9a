"""A log as `session/load` replays it, in one pass and bounded memory."""

from collections.abc import Iterable, Iterator

from acp_adapter.rpc.pipes import Output
from acp_adapter.server.presentation import cancel_mark, message_chunks, updates_of
from acp_adapter.server.updates import UpdateFeed
from acp_adapter.session.async_log import AsyncLog
from acp_adapter.session.event_log import EventLog
from acp_adapter.session.repair import Unsettled
from acp_adapter.store.errors import reading_log
from acp_adapter.store.rows import Row
from acp_projections.event_types import TOOL_AMEND, TOOL_RESULT, TURN_END
from acp_projections.nodes import ToolNode
from acp_projections.transcript import Transcript
from acp_wire.codec import Json, as_object, as_text, loads_trusted
from acp_wire.limits import MIB

# A call is shown where it began, in its final state, so what follows it waits for its result.
_MOST_HELD_BACK = 4 * MIB
_LONG_LOG = 20_000


async def send_replay(log: AsyncLog, feed: UpdateFeed, output: Output) -> None:
    """The log as it stands now, then the values that an editor shows."""
    last, values = log.last_seq, log.fold.values()
    with reading_log(log.session_id):
        replay = await log.read(Replay, is_long=last > _LONG_LOG)
        async for rows in log.settled_rows(last):
            output.write(feed.lines(replay.take(rows)))
            await output.room()
        keys = [presenter.key for presenter in log.plugins.presenters if presenter.key in values]
        presented = filter(None, (feed.presented(key, values[key]) for key in keys))
        output.write(feed.lines([*replay.finish(), *presented]))


class Replay:
    def __init__(self, log: EventLog) -> None:
        self._transcript = Transcript()
        self._held_back = 0
        self._announced: set[str] = set()
        """The calls that had to be shown before their result."""
        self._amendments: dict[object, bytes] = {}
        """By the seq of a result, the newest event that amends it."""
        last = log.last_seq if "continuing" in log.work else -1
        for row in log.store.rows_of_type(log.info.key, TOOL_AMEND.name, last):
            if type(result := loads_trusted(row.body)["data"].get("resultSeq")) is int:
                self._amendments[result] = row.body
        self._streamed = list(_streamed(log))

    def take(self, rows: Iterable[Row]) -> Iterator[Json]:
        for row in rows:
            event = loads_trusted(row.body)
            if row.type != TOOL_AMEND.name:
                self._transcript.add(event)
            elif type(event["data"].get("resultSeq")) is not int:
                yield from self._drain(everything=True)
                yield {
                    "sessionUpdate": "tool_call_update",
                    **as_object(event["data"].get("toolCall")),
                }
            if row.type == TOOL_RESULT.name and row.seq in self._amendments:
                self._transcript.add(loads_trusted(self._amendments.pop(row.seq)))
            self._held_back += len(row.body)
            yield from self._drain(self._held_back > _MOST_HELD_BACK or row.type == TURN_END.name)
            if row.type == TURN_END.name:
                yield from cancel_mark(event)

    def finish(self) -> Iterator[Json]:
        yield from self._drain(everything=True)
        yield from self._streamed

    def _drain(self, everything: bool) -> Iterator[Json]:
        for node in self._transcript.drain(everything):
            self._held_back = 0
            id = as_text(node.call.get("toolCallId")) if isinstance(node, ToolNode) else None
            if isinstance(node, ToolNode) and id in self._announced:
                self._announced.remove(id)
                yield {"sessionUpdate": "tool_call_update", **node.call}
            else:
                yield from updates_of(node)
            if id is not None and isinstance(node, ToolNode) and not node.settled:
                self._announced.add(id)


def _streamed(log: EventLog) -> Iterator[Json]:
    """What a live agent has streamed so far. Its further chunks go on from here."""
    for aside, start in (*log.work["asides"].items(), (None, log.work["turnStart"])):
        if start is None:
            continue
        recorder = Unsettled(log.rows(start, log.last_seq), log.work["turn"], aside).recorder
        for call in recorder.calls.values():
            kind = "tool_call_update" if call.logged else "tool_call"
            yield {"sessionUpdate": kind, **call.merged()}
        message = recorder.message
        yield from message_chunks(message.content(), "agent_message_chunk", message.id)
