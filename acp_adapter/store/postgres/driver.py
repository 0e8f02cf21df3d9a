"""psycopg's connection, with a limit on silence. TCP cannot tell that a server is frozen."""

import time
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

T = TypeVar("T")


class ServerSilent(psycopg.OperationalError):
    pass


class Connection(psycopg.Connection[tuple[Any, ...]]):
    silence_seconds: float = 0
    """0 for no limit."""

    def wait(self, gen: PQGen[T], *arguments: Any, **options: Any) -> T:
        return super().wait(self._bounded(gen), *arguments, **options)

    def _bounded(self, gen: PQGen[T]) -> PQGen[T]:
        """psycopg resumes it ten times a second, with 0 if the socket is not ready."""
        heard_at = time.monotonic()
        try:
            wanted = next(gen)
            while True:
                if ready := (yield wanted):
                    heard_at = time.monotonic()
                elif 0 < self.silence_seconds < time.monotonic() - heard_at:
                    self.pgconn.finish()
                    raise ServerSilent
                wanted = gen.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result
