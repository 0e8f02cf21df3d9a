"""Sections of the runtime context that clients set."""

from typing import Annotated

from annotated_types import Len
from typing_extensions import TypedDict

from acp_adapter.plugin import Empty, Host, Invocation, SessionRef, SessionView, as_text
from acp_projections import Event, EventType, Unit, replaced

Sections = dict[str, str]


class ContextParams(SessionRef):
    section: Annotated[str, Len(1, 200)]
    text: str | None


class ContextSetData(TypedDict):
    section: str
    text: str | None


SET = EventType("context/set", ContextSetData)


def apply(sections: Sections, event: Event) -> Sections:
    data = SET.data(event)
    after = {**sections, as_text(data.get("section")): as_text(data.get("text"))}
    return replaced(sections, {name: text for name, text in after.items() if text})


SECTIONS: Unit[Sections] = Unit(
    key="@context",
    schema=Sections,
    state_version=1,
    events={SET.name},
    init=dict,
    apply=apply,
    view=lambda sections: sections,
    served=False,
)


async def set_section(call: Invocation, params: ContextParams) -> Empty:
    await call.append(SET.name, ContextSetData(section=params["section"], text=params["text"]))
    return {}


def joined(session: SessionView) -> str:
    """In the order of their names, so that the same sections always give the same text."""
    return "\n\n".join(text for _, text in sorted(session.state(SECTIONS.key).items()))


def setup(host: Host) -> None:
    host.projections.register(SECTIONS)
    host.methods.register("context.set", set_section, params=ContextParams, result=Empty)
    host.context.register("client", joined)
