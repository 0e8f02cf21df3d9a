from dataclasses import dataclass


@dataclass
class Item:
    name: str
    price: int
    quantity: int = 1


def total(items: list[Item]) -> int:
    """In cents."""
    return sum(item.price for item in items)
