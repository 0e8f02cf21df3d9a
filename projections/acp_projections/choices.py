"""The agent that a session has chosen, and the model, mode and options to restore for each."""

from acp_projections.event_types import CHOICE, SELECT, Choice
from acp_projections.events import Event
from acp_projections.registry import Unit
from acp_wire.codec import as_text

Choices = dict[str, dict[str, Choice]]
"""By agent, then by setting."""


def _apply(choices: Choices, event: Event) -> Choices:
    data = CHOICE.data(event)
    agent, setting = as_text(data.get("agent")), as_text(data.get("setting"))
    choice = Choice(
        value=data.get("value", ""),
        previous=data.get("previous"),
        machine=as_text(data.get("machine")),
    )
    return {**choices, agent: {**choices.get(agent, {}), setting: choice}}


CHOICES: Unit[Choices] = Unit(
    key="@choices",
    schema=Choices,
    state_version=1,
    events={CHOICE.name},
    init=dict,
    apply=_apply,
    view=lambda choices: choices,
    served=False,
)

SELECTED: Unit[str] = Unit(
    key="@agent",
    schema=str,
    state_version=1,
    events={SELECT.name},
    init=str,
    apply=lambda entry, event: as_text(SELECT.data(event).get("entry")),
    view=lambda entry: entry,
    served=False,
)
