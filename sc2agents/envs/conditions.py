"""What training and watching can ask of their games besides plain play."""

from typing import NamedTuple

GAME_TIMEOUT = 200.0


class Conditions(NamedTuple):
    watched: bool = False  # The first game's info has its `view`.
    timeout: float = GAME_TIMEOUT  # Seconds for a game's process to answer.
    # The rest are for the batched simulator.
    stagger: bool = False  # First episodes are cut short, so that the games end at different times.
    vary_rules: bool = False

    def unwatched(self) -> "Conditions":
        return self._replace(watched=False)


PLAIN = Conditions()
