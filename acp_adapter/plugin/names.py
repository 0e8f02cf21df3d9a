"""Who has which name. A built-in that is newer than a plugin must not take the plugin's."""

from collections.abc import Callable, Container

from acp_adapter.plugin.table import Disposer

Add = Callable[[], Disposer]


def free_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name = f"adapter-{name}"
    return name


class Names:
    """Registrations that yield are made again, under free names, as others come and go."""

    def __init__(self) -> None:
        self._taken: dict[str, set[str]] = {}
        self._yielding: dict[Add, tuple[str, str, Disposer]] = {}

    def free(self, kind: str, name: str) -> str:
        return free_name(name, self._taken.get(kind, ()))

    def take(self, kind: str, name: str, add: Add) -> Disposer:
        taken = self._taken.setdefault(kind, set())
        if name in taken:
            return add()  # its table refuses it, and says why

        def give_back() -> None:
            taken.remove(name)
            self._make_way(kind, name)

        taken.add(name)
        self._make_way(kind, name)
        try:
            undo = [give_back, add()]
        except Exception:
            give_back()
            raise

        def dispose() -> None:
            while undo:
                undo.pop()()

        return dispose

    def borrow(self, kind: str, name: str, add: Add) -> Disposer:
        """`add` registers under what `free` gives at the time."""
        self._yielding[add] = kind, name, add()

        def dispose() -> None:
            if add in self._yielding:
                self._yielding.pop(add)[2]()

        return dispose

    def _make_way(self, kind: str, name: str) -> None:
        """All are made again, since an option or a presentation refers to a key."""
        if any(kind == of and name.endswith(wish) for of, wish, _ in self._yielding.values()):
            for add, (of, wish, dispose) in self._yielding.items():
                dispose()
                self._yielding[add] = of, wish, add()
