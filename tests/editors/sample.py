"""A small project and a conversation about it, for a screenshot that reads like real work."""

import json

SOURCE = '''"""What an orchard's harvest is worth."""

from dataclasses import dataclass


@dataclass
class Crate:
    variety: str
    kilos: float


PRICES = {"Boskoop": 1.80, "Cox": 2.40, "Elstar": 2.10}


def total(crates: list[Crate]) -> float:
    value = 0.0
    for i in range(len(crates) - 1):
        crate = crates[i]
        value += crate.kilos * PRICES[crate.variety]
    return round(value, 2)
'''
QUESTION = "Why is the total too low?"
ORDER = "Fix it, and add a test"
SCRIPTS = {
    QUESTION: """tool read Read harvest.py
say The loop stops one crate early: `range(len(crates) - 1)` leaves out the last one.""",
    ORDER: """todos Loop over every crate, Add a test with a single crate
say I will loop over the crates themselves, so there is no index to get wrong.
ask edit Edit harvest.py""",
}


def sed_program():
    """Put in front of the scripted agent, it turns those prompts into their scripts."""
    rules = (f"s|{json.dumps(words)}|{json.dumps(script)}|" for words, script in SCRIPTS.items())
    return "\n".join(rules).replace("\\", "\\\\")
