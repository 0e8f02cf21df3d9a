import unittest

from cart import Item, total


class TotalTest(unittest.TestCase):
    def test_counts_each_item(self) -> None:
        assert total([Item("tea", 350, quantity=2), Item("cup", 900)]) == 1600
