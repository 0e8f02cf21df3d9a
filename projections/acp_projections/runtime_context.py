"""The runtime context: standing instructions that a model gets again only when they change."""

from collections.abc import Mapping

from typing_extensions import TypedDict

from acp_projections.event_types import MessageSource
from acp_wire.acp import content_text
from acp_wire.codec import Json, as_object, repair_surrogates

PLUGIN = "acp-adapter/context"
LEAD_IN = "Runtime context, in place of any given before:"
CLEARED = "Current runtime context: none. Earlier runtime-context snapshots no longer apply."

_HARNESS_PLUGIN = "@deepseek-ai/dsh-system-prompt"


class SentContext(TypedDict):
    text: str
    confirmed: bool
    """False until its turn is known to have reached the agent: in doubt, it goes again."""


def is_context(message: Json) -> bool:
    source = as_object(message.get("source"))
    return source.get("kind") == "runtime-context" or source.get("plugin") in (
        PLUGIN,
        _HARNESS_PLUGIN,
    )


def sent_context(message: Json) -> SentContext | None:
    if not is_context(message):
        return None
    return SentContext(text=content_text(message.get("content")), confirmed=False)


def next_context(
    sections: Mapping[str, str], last: SentContext | None
) -> tuple[str, MessageSource] | None:
    """The text and source of the message that is due, or None if the model is up to date."""
    if not sections and last is None:
        return None
    text = repair_surrogates("\n\n".join([LEAD_IN, *sections.values()])) if sections else CLEARED
    if last == SentContext(text=text, confirmed=True):
        return None
    source = MessageSource(kind="plugin", plugin=PLUGIN)
    if sections:
        source["form"] = "snapshot"
        source["sections"] = [{"name": name, "text": text} for name, text in sections.items()]
    return text, source
