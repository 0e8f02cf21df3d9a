"""Which version of ACP the scripted agent speaks on a connection."""

from acp_conformance.agent.channel import Channel, Json
from acp_conformance.agent.methods import Agent
from acp_conformance.agent.options import Options
from acp_conformance.agent.v1 import AgentV1
from acp_conformance.agent.v2 import AgentV2


def asks_for_version_2(message: Json) -> bool:
    match message:
        case {"method": "initialize", "params": {"protocolVersion": int(asked), "info": dict()}}:
            return asked >= 2
    return False


def agent_for(first_message: Json, options: Options, channel: Channel) -> Agent:
    if options.protocol == "2" or (
        options.protocol == "both" and asks_for_version_2(first_message)
    ):
        return AgentV2(options, channel)
    return AgentV1(options, channel)
