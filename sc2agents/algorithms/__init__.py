"""Learning algorithms, one file each, over shared maths. Only their modules load TensorFlow."""

from typing import NamedTuple

from sc2agents.algorithms import settings


class Algorithm(NamedTuple):
    learner: str  # The `Learner` class, as module:name.
    settings: type[settings.Settings]


ALGORITHMS = {
    "a2c": Algorithm("sc2agents.algorithms.a2c:A2C", settings.A2CSettings),
    "ppo": Algorithm("sc2agents.algorithms.ppo:PPO", settings.PPOSettings),
    "acktr": Algorithm("sc2agents.algorithms.acktr:ACKTR", settings.ACKTRSettings),
    "a3c": Algorithm("sc2agents.algorithms.a3c:A3C", settings.A3CSettings),
    "impala": Algorithm("sc2agents.algorithms.impala:IMPALA", settings.IMPALASettings),
    "deepq": Algorithm("sc2agents.algorithms.deepq:DeepQ", settings.DeepQSettings),
    "deepq-4way": Algorithm("sc2agents.algorithms.deepq:FourWayDeepQ", settings.DeepQSettings),
    "async-q": Algorithm("sc2agents.algorithms.async_q:AsyncQ", settings.AsyncQSettings),
}
ALIASES = {"dqn": "deepq"}
