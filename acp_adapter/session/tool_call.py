"""A tool call, merged from its pieces."""

from acp_wire.acp import text_block
from acp_wire.codec import Json, as_object, as_objects, as_text, dumps_well_formed

# Codex, and Claude for editors that ask, stream a command's output in `_meta`.
_OUTPUT_DELTAS = ("terminal_output_delta", "terminal_output")
_TERMINAL_META = {*_OUTPUT_DELTAS, "terminal_info", "terminal_exit"}


class ToolCall:
    def __init__(self, id: str) -> None:
        self.id = id
        self.fields: Json = {"toolCallId": id}
        self.logged = False
        """Whether its `tool/call` is in the log."""
        self._deltas: list[str] = []
        self._outputs: dict[str, str] = {}

    @property
    def finished(self) -> bool:
        return self.fields.get("status") in ("completed", "failed")

    @property
    def has_terminal_output(self) -> bool:
        return bool(self._deltas or self._outputs)

    def merge(self, patch: Json) -> None:
        meta = as_object(patch.get("_meta"))
        self._deltas += filter(
            None, (as_text(as_object(meta.get(name)).get("data")) for name in _OUTPUT_DELTAS)
        )
        changes = {key: value for key, value in patch.items() if value is not None}
        changes.pop("sessionUpdate", None)
        if meta:
            changes["_meta"] = as_object(self.fields.get("_meta")) | meta
        self.fields = self.fields | changes

    def terminal_ids(self) -> list[str]:
        items = as_objects(self.fields.get("content"))
        return [as_text(item.get("terminalId")) for item in items if _is_terminal(item)]

    def take_outputs(self, outputs: dict[str, str]) -> None:
        """Keep the output of its terminals, which a later update may cease to name."""
        self._outputs |= {id: outputs[id] for id in self.terminal_ids() if id in outputs}

    def merged(self) -> Json:
        """The call as any editor can show it: terminal output is text."""
        call = without_terminals({"title": as_text(self.fields.get("name")), **self.fields})
        content = as_objects(call.get("content"))
        output = "".join(self._deltas) or "\n".join(self._outputs.values())
        shown = (as_text(as_object(item.get("content")).get("text")) for item in content)
        if output and not any(output.strip() in text for text in shown):
            call["content"] = [*content, {"type": "content", "content": text_block(output)}]
        return call


def without_terminals(update: Json) -> Json:
    """A terminal is known only to the editor connection that ran it."""
    plain = dict(update)
    if isinstance(update.get("content"), list):
        plain["content"] = [item for item in update["content"] if not _is_terminal(item)]
    if meta := as_object(update.get("_meta")):
        plain["_meta"] = {key: value for key, value in meta.items() if key not in _TERMINAL_META}
        if not plain["_meta"]:
            del plain["_meta"]
    return plain


def result_blocks(call: Json) -> list[Json]:
    """What the call gave, as a message's content."""
    blocks = []
    for item in as_objects(call.get("content")):
        if item.get("type") == "diff":
            blocks.append(text_block(f"Changed {as_text(item.get('path'))}"))
        elif isinstance(item.get("content"), dict):
            blocks.append(item["content"])
    raw = call.get("rawOutput")
    if blocks or raw is None:
        return blocks
    return [text_block(raw if isinstance(raw, str) else dumps_well_formed(raw).decode())]


def _is_terminal(item: object) -> bool:
    return as_object(item).get("type") == "terminal"
