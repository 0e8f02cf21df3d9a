"""What one connection has open. To the agent, it is the editor for all that names no session."""

from typing import Any

from anyio.abc import TaskGroup

from acp_adapter.agent.requests import PERMISSION, rejection
from acp_adapter.agent.spawn import Spawned
from acp_adapter.agent.supervisor import Agent
from acp_adapter.rpc.peer import Call, Peer
from acp_adapter.server.catalog import Catalog
from acp_adapter.server.conversation import Cancellable, Conversation
from acp_adapter.server.feed import Feed
from acp_adapter.server.frames import Subscription
from acp_adapter.server.options import Options
from acp_adapter.session.session import Session
from acp_adapter.session.sessions import Sessions
from acp_wire.codec import Json, as_object
from acp_wire.jsonrpc import Notification
from acp_wire.limits import MIB
from acp_wire.models import SubscribeParams

# Feeds stop well below this. Only replies and what is passed on can fill the rest.
_MOST_UNREAD = 8 * MIB


class Window:
    def __init__(
        self,
        options: Options,
        spawned: Spawned | OSError | None,
        sessions: Sessions,
        peer: Peer,
        tasks: TaskGroup,
    ) -> None:
        self.options = options
        self.sessions = sessions
        self.peer = peer
        self.tasks = tasks
        self.agent = None if spawned is None else Agent(options.agent, spawned, self, tasks)
        self.initialize: Json = {}
        self.conversations: dict[str, Conversation] = {}
        self.commands: set[Cancellable] = set()
        """The handlers that are running."""
        self.closing = False
        self._subscriptions: dict[str, Subscription | None] = {}
        sessions.on_deleted = self._drop

    def conversation(self, session: Session, params: Json | None = None) -> Conversation:
        """The open one, or else a new one, by default in the folder where the session began."""
        if session.id not in self.conversations:
            params = params or {"cwd": session.info.cwd, "mcpServers": []}
            opened = Conversation(self, self.sessions.retain(session), params)
            self.conversations[session.id] = opened
        return self.conversations[session.id]

    def shown_conversation(self, session: Session) -> Conversation:
        """For a request to a session that the editor has not opened first."""
        conversation = self.conversation(session)
        if conversation.feed is None:
            conversation.start_feed().release()
            conversation.show_commands()
        return conversation

    def catalog(self, session: Session) -> Catalog:
        conversation = self.conversations.get(session.id)
        return conversation.catalog if conversation else Catalog(session.plugins.commands, [])

    def subscribe_by_default(self, session: Session, method: str) -> None:
        if session.id not in self._subscriptions:
            self.subscribe(session, method, {"sessionId": session.id})

    def subscribe(self, session: Session, method: str, wish: SubscribeParams) -> None:
        self.sessions.retain(session)
        self.unsubscribe(session.id)
        if not self.options.projections:
            wish = {**wish, "keys": []}
        spelling = "_" if method.startswith("_") else ""
        subscription = Subscription(session, self.peer.output, wish, spelling)
        self._subscriptions[session.id] = subscription
        self.tasks.start_soon(subscription.run)

    def unsubscribe(self, session_id: str) -> None:
        if subscription := self._subscriptions.get(session_id):
            subscription.close()
            self.sessions.release(subscription.session)
        self._subscriptions[session_id] = None

    def feeds(self) -> list[Feed]:
        updates = [conversation.feed for conversation in self.conversations.values()]
        return [feed for feed in (*updates, *self._subscriptions.values()) if feed is not None]

    def on_notification(self, notification: Notification) -> None:
        self.peer.notify(*notification)

    async def answer(self, call: Call) -> Any:
        if call.method == PERMISSION:  # of a session that the editor does not know yet
            return {"outcome": rejection(as_object(call.params))}
        return await self.peer.request(call.method, call.params, call)

    async def ready(self) -> None:
        await self.peer.output.room(_MOST_UNREAD)

    def _drop(self, session: Session) -> None:
        if subscription := self._subscriptions.get(session.id):
            subscription.tell_deleted()
        self.unsubscribe(session.id)
        del self._subscriptions[session.id]
        if conversation := self.conversations.pop(session.id, None):
            self.tasks.start_soon(conversation.close)
