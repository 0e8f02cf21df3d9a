"""What plugins have done wrong in one session. It is told to the user, and harms nothing else."""

import logging
import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from acp_wire.errors import INTERNAL_ERROR, NOT_FOUND, RpcError

logger = logging.getLogger(__name__)

_MOST_KEPT = 100


class Faults:
    def __init__(self, session_id: str, warn: Callable[[str], None] = lambda problem: None) -> None:
        self.problems: list[str] = []
        self._session_id = session_id
        self._warn = warn

    @contextmanager
    def isolating(self, plugin_code: object) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, RpcError) and error.code in (INTERNAL_ERROR, NOT_FOUND):
                raise  # the store's fault or the agent's
            self.report(f"{plugin_of(plugin_code)} failed. {type(error).__name__}: {error}")

    def report(self, problem: str) -> None:
        """Each is said once."""
        if problem not in self.problems:
            self.problems = [*self.problems[-_MOST_KEPT:], problem]
            logger.error("Session %s: %s", self._session_id, problem)
            self._warn(problem)


def plugin_of(code: object) -> str:
    return getattr(code, "__module__", None) or "A plugin"


def log_crash(plugin_code: object, error: BaseException) -> None:
    *_, place = traceback.extract_tb(error.__traceback__)
    where = f"{os.path.basename(place.filename)}, line {place.lineno}"
    logger.error(
        "%s failed at %s. %s: %s", plugin_of(plugin_code), where, type(error).__name__, error
    )
