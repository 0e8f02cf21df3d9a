"""Leases as advisory locks. The server frees them when their connection ends."""

from collections.abc import Sequence

from acp_adapter.store.database import lease_number
from acp_adapter.store.errors import StoreError
from acp_adapter.store.postgres.connection import PostgresConnection


class AdvisoryLeases:
    def __init__(self) -> None:
        self._taken: dict[int, AdvisoryLease] = {}
        self._to_unlock: list[AdvisoryLease] = []

    def take(self, connection: PostgresConnection, name: str) -> "AdvisoryLease | None":
        number = _number(connection, name)
        if number in self._taken and self._taken[number].held:
            return None  # a connection never conflicts with its own lock
        [(taken,)] = connection.execute("SELECT pg_try_advisory_lock(%s)", [number])
        if not taken:
            return None
        lease = self._taken[number] = AdvisoryLease(self, connection, number)
        return lease

    def taken(self, connection: PostgresConnection, names: Sequence[str]) -> set[str]:
        held = connection.execute(
            "SELECT classid::bigint << 32 | objid::bigint FROM pg_locks"
            " WHERE locktype = 'advisory' AND objsubid = 1 AND granted"
            " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        )
        numbers = {number for (number,) in held}
        return {name for name in names if _number(connection, name) in numbers}

    def holds(self, lease: "AdvisoryLease") -> bool:
        return self._taken.get(lease.number) is lease

    def release(self, lease: "AdvisoryLease") -> None:
        if self.holds(lease):
            self._to_unlock.append(self._taken.pop(lease.number))
            if not lease.connection.in_transaction:  # a failed one would refuse the unlock
                self.unlock_released()

    def unlock_released(self) -> None:
        while self._to_unlock:
            lease = self._to_unlock.pop()
            try:
                lease.connection.execute("SELECT pg_advisory_unlock(%s)", [lease.number])
            except StoreError:
                lease.connection.close()


def _number(connection: PostgresConnection, name: str) -> int:
    return lease_number(f"{connection.store_number} {name}")


class AdvisoryLease:
    def __init__(self, leases: AdvisoryLeases, connection: PostgresConnection, number: int) -> None:
        self._leases = leases
        self.connection = connection
        self.number = number

    @property
    def held(self) -> bool:
        return self.connection.alive and self._leases.holds(self)

    def release(self) -> None:
        self._leases.release(self)
