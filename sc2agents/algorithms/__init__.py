"""Learning algorithms. This table, `configs`, `state` and `teachers` load without TensorFlow."""

import sc2agents.networks  # noqa: F401  # It chooses Keras' backend, so it must load first.

ALGORITHMS = {
    "a2c": "sc2agents.algorithms.a2c.A2C",
    "ppo": "sc2agents.algorithms.ppo.PPO",
    "acktr": "sc2agents.algorithms.acktr.ACKTR",
    "a3c": "sc2agents.algorithms.asynchronous.A3C",
    "impala": "sc2agents.algorithms.impala.IMPALA",
    "deepq": "sc2agents.algorithms.dqn.DeepQ",
    "deepq-4way": "sc2agents.algorithms.dqn.FourWayDeepQ",
    "async-q": "sc2agents.algorithms.asynchronous.AsyncQ",
    "qmix": "sc2agents.algorithms.qmix.QMIX",
    "vdn": "sc2agents.algorithms.qmix.VDN",
    "iql": "sc2agents.algorithms.qmix.IQL",
    "mappo": "sc2agents.algorithms.mappo.MAPPO",
    "ippo": "sc2agents.algorithms.mappo.IPPO",
}
