"""Leases as advisory locks. The server frees them when their connection ends."""

from acp_adapter.store.base import lease_number
from acp_adapter.store.errors import StoreError
from acp_adapter.store.postgres.connection import PostgresConnection


class AdvisoryLeases:
    def __init__(self) -> None:
        self._taken: dict[int, AdvisoryLease] = {}
        self._to_unlock: list[AdvisoryLease] = []

    def take(self, connection: PostgresConnection, name: str) -> "AdvisoryLease | None":
        number = lease_number(f"{connection.store_number} {name}")
        if number in self._taken and self._taken[number].held:
            return None  # a connection never conflicts with its own lock
        [(taken,)] = connection.execute("SELECT pg_try_advisory_lock(%s)", [number])
        if not taken:
            return None
        lease = self._taken[number] = AdvisoryLease(self, connection, number)
        return lease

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
