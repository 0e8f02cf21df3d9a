"""Permission requests in `run`. Nobody is there to ask, and no rejection goes unsaid."""

from collections.abc import AsyncIterator, Callable

from acp_adapter.cli.labels import tool_title
from acp_adapter.cli.plain import one_line
from acp_adapter.client import Frame
from acp_wire.codec import Json, as_object, as_objects


class Rejections:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn

    async def reject(self, request: Json) -> None:
        advice = "See --permissions in `run --help`."
        self._warn(f"Permission rejected, as nobody is here to ask: {_title(request)}. {advice}")

    async def tell_of_presets(self, frames: AsyncIterator[Frame]) -> None:
        """A request that a preset rejects never comes here: only the log tells of it."""
        asked: dict[str, Json] = {}
        async for _, params in frames:
            event = as_object(params.get("event"))
            data = as_object(event.get("data"))
            if event.get("type") == "permission/asked":
                asked[data["id"]] = data
            elif event.get("type") == "permission/decided":
                request = asked.pop(data["id"], None)
                is_unasked = data["by"] in ("preset", "rule")
                if request and is_unasked and not _allows(request, data["outcome"]):
                    by = one_line(data.get("rule", "the preset, plan mode or a plugin"))
                    self._warn(f"Permission rejected by {by}: {_title(request)}.")


def _title(request: Json) -> str:
    return one_line(tool_title(as_object(request.get("toolCall"))))


def _allows(request: Json, outcome: Json) -> bool:
    allowing = (o for o in as_objects(request["options"]) if o.get("kind") == "allow_once")
    return any(option.get("optionId") == outcome.get("optionId") for option in allowing)
