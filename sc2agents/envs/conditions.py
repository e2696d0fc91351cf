"""What training can ask of its games besides plain play."""

from typing import NamedTuple


class Conditions(NamedTuple):
    fresh: bool = False  # Each episode is a new game, not a restart of the last one.
    # The rest are for the batched door.
    stagger: bool = False  # First episodes are cut short, so that the games end at different times.
    vary_rules: bool = False


PLAIN = Conditions()
