"""Deeply frozen JSON, which still encodes and compares like plain dicts and lists."""

import math
from types import NoneType
from typing import Any, NoReturn, TypeVar, cast

T = TypeVar("T")


def _refuse(*_args: Any, **_kwargs: Any) -> NoReturn:
    raise TypeError("this value is frozen: build a new one instead of changing it")


class FrozenDict(dict[str, Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # so `copy` and `deepcopy` give a value that can be changed


class FrozenList(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


_FROZEN_ALREADY = (str, int, NoneType, FrozenDict, FrozenList)


def freeze(value: T) -> T:
    """A frozen copy that shares the parts already frozen. Raises `TypeError` if not JSON."""
    if isinstance(value, _FROZEN_ALREADY):
        return value
    if isinstance(value, dict):
        members = FrozenDict(value)
        for key, item in value.items():
            if not isinstance(key, str):
                raise TypeError("the keys of a JSON object must be strings")
            if not isinstance(item, _FROZEN_ALREADY):
                dict.__setitem__(members, key, freeze(item))
        return cast(T, members)
    if isinstance(value, list | tuple):
        return cast(T, FrozenList(map(freeze, value)))
    if isinstance(value, float) and math.isfinite(value):
        return value
    raise TypeError(f"this {type(value).__name__} is not plain JSON")


def same(left: Any, right: Any) -> bool:
    """Deep equality as JSON has it: Python's alone would take `true` for `1`."""
    if left is right:
        return True
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def replaced(state: T, new: T) -> T:
    """`new`, or the same `state` object if the two are equal."""
    return state if same(state, new) else new


def changed(state: T, **fields: Any) -> T:
    """An object state with these fields set, or the same object if none differs."""
    return replaced(state, cast(T, {**cast(dict[str, Any], state), **fields}))
