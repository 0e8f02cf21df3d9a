"""What an agent replays of its own session, as turns and events. No I/O, clock or `async`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from acp_adapter.plugin import is_injected
from acp_adapter.session.effects import Entry, RunUpdateHooks
from acp_adapter.session.recorder import Recorder, user_message
from acp_projections import event_types as types
from acp_projections.open_message import BLOCK_TYPES
from acp_projections.tool_call import TOOL_UPDATES
from acp_wire.acp import content_text
from acp_wire.codec import Json, as_object, as_text

PROMPT = "user_message_chunk"
HISTORY = frozenset({PROMPT, *BLOCK_TYPES, *TOOL_UPDATES, "plan", "plan_update", "plan_removed"})
"""The kinds of update that tell what happened. The others tell how things stand now."""

_INTERRUPTED = "[Request interrupted by user"  # Claude replays a cancel as words of the user
_REMINDER_TAGS = ("system-reminder", "session_context")  # Kimi's and Gemini's


@dataclass
class ReplayedTurn:
    prompt: list[Json] = field(default_factory=list)
    """As the agent has it, with any text that an adapter sent ahead."""
    updates: list[Json] = field(default_factory=list)
    was_cancelled: bool = False

    @property
    def blocks(self) -> list[Json]:
        """What the user sent."""
        return [block for block in map(_without_injected, self.prompt) if block]

    @property
    def is_over(self) -> bool:
        """As far as a replay tells: the agent has answered, and no call is left running."""
        calls = (u for u in self.updates if u["sessionUpdate"] in TOOL_UPDATES)
        statuses = {as_text(u.get("toolCallId")): u["status"] for u in calls if u.get("status")}
        has_answer = any(u["sessionUpdate"] in BLOCK_TYPES for u in self.updates)
        is_settled = all(status in ("completed", "failed") for status in statuses.values())
        return self.was_cancelled or (has_answer and is_settled)


class SentPrompt(NamedTuple):
    """A prompt of the log that the agent's session may hold."""

    blocks: list[Json]
    message_ids: frozenset[str]
    """Of the agent's answers to it."""
    is_certain: bool
    """Not a command, which agents drop or expand, nor one of a turn that broke off."""


def turns_of(updates: Iterable[Json]) -> list[ReplayedTurn]:
    """A replay has no turn ends: a turn begins wherever a message of the user does."""
    turns: list[ReplayedTurn] = []
    message_id = None
    for update in updates:
        content, last = as_object(update.get("content")), turns[-1] if turns else None
        if update["sessionUpdate"] != PROMPT:
            if last is not None:
                last.updates.append(update)
            elif update["sessionUpdate"] in (*BLOCK_TYPES, *TOOL_UPDATES):
                turns.append(ReplayedTurn(updates=[update]))
        elif last and as_text(content.get("text")).startswith(_INTERRUPTED):
            last.was_cancelled = True
        elif content and not _is_reminder(content):
            is_same_message = update.get("messageId") == message_id
            if not (last and is_same_message) or last.updates or last.was_cancelled:
                turns.append(ReplayedTurn())
            turns[-1].prompt.append(content)
            message_id = update.get("messageId")
    return turns


def entries_of(turn: ReplayedTurn, number: int, recorder: Recorder) -> list[Entry]:
    """All of a turn but its `turn/end`, which has to name the seq of its start."""
    entries: list[Entry] = [types.TURN_START({"turn": number})]
    if blocks := turn.blocks:
        entries.append(types.USER_MESSAGE(user_message(blocks, {"kind": "user"})))
    entries += recorder.begin(number)
    for update in turn.updates:
        entries += [*recorder.take(update), RunUpdateHooks(update["sessionUpdate"], update)]
    return [*entries, *recorder.end(interrupted=turn.was_cancelled)]


def new_turns(
    turns: Sequence[ReplayedTurn], sent: Sequence[SentPrompt]
) -> list[ReplayedTurn] | None:
    """The whole turns after the last prompt that was sent, or None if the replay lacks that."""
    certain = [prompt for prompt in sent if prompt.is_certain]
    first = 0
    if certain:
        places = [at for at, turn in enumerate(turns) if _matches(certain[-1], turn)]
        if not places:
            return None

        def likelihood(at: int) -> tuple[bool, int]:
            """People repeat themselves, so the words alone may fit several turns."""
            pairs = enumerate(zip(reversed(certain), turns[at::-1], strict=False))
            run = next((n for n, pair in pairs if not _matches(*pair)), min(len(certain), at + 1))
            return _shares_answer(certain[-1], turns[at]), run

        first = 1 + (places[0] if len(places) == 1 else max(places, key=likelihood))
    doubtful = next((n for n, prompt in enumerate(reversed(sent)) if prompt.is_certain), len(sent))
    for prompt in sent[len(sent) - doubtful :]:
        later = (at + 1 for at in range(first, len(turns)) if _matches(prompt, turns[at]))
        first = next(later, first)
    new = list(turns[first:])
    return new if not new or new[-1].is_over else new[:-1]


def _matches(prompt: SentPrompt, turn: ReplayedTurn) -> bool:
    """Agents join blocks, and rewrite all that is not text, each in its own way."""
    blocks = [block for block in prompt.blocks if not _is_reminder(block)]
    texts = [_squeezed([block]) for block in blocks if block.get("type") == "text"]
    words, replayed = "".join(texts), _squeezed(turn.prompt)
    if (not words or words.startswith("/")) and _shares_answer(prompt, turn):
        return True
    if len(texts) < len(blocks):
        return all(text in replayed for text in texts)
    return replayed == words or (turn.blocks != turn.prompt and replayed.endswith(words))


def _shares_answer(prompt: SentPrompt, turn: ReplayedTurn) -> bool:
    return any(as_text(update.get("messageId")) in prompt.message_ids for update in turn.updates)


def _squeezed(blocks: list[Json]) -> str:
    return "".join(content_text(blocks).split())


def _is_reminder(block: Json) -> bool:
    """Some agents replay what they told their model as a block of the user's, even mid-turn."""
    text = as_text(block.get("text")).strip()
    return any(
        text.startswith(f"<{tag}>") and text.partition(f"</{tag}>")[1:] == (f"</{tag}>", "")
        for tag in _REMINDER_TAGS
    )


def _without_injected(block: Json) -> Json | None:
    """Injected text ends in a blank line. An agent may have joined the user's words to it."""
    if not is_injected(text := as_text(block.get("text"))):
        return block
    _, blank_line, rest = text.rpartition("\n\n")
    return {**block, "text": rest} if blank_line and rest.strip() else None
