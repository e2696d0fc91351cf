"""Learning algorithms, one file each, over shared maths. Only their modules load TensorFlow."""

from typing import NamedTuple

from sc2agents.algorithms import settings


class Algorithm(NamedTuple):
    learner: str  # The `Learner` class, as module:name.
    settings: type[settings.Settings]


ALGORITHMS = {
    "a2c": Algorithm("sc2agents.algorithms.a2c:A2C", settings.ActorCriticSettings),
}
