"""Learning algorithms, one file each. `configs` and this table load without TensorFlow."""

from sc2agents import networks as networks  # It chooses Keras' backend, so it must load first.

ALGORITHMS = {
    "a2c": "sc2agents.algorithms.a2c.A2C",
    "ppo": "sc2agents.algorithms.ppo.PPO",
    "acktr": "sc2agents.algorithms.acktr.ACKTR",
    "a3c": "sc2agents.algorithms.a3c.A3C",
    "impala": "sc2agents.algorithms.impala.IMPALA",
    "deepq": "sc2agents.algorithms.deepq.DeepQ",
    "deepq-4way": "sc2agents.algorithms.deepq.FourWayDeepQ",
    "async-q": "sc2agents.algorithms.async_q.AsyncQ",
    "qmix": "sc2agents.algorithms.teams.q_learning.QMIX",
    "vdn": "sc2agents.algorithms.teams.q_learning.VDN",
    "iql": "sc2agents.algorithms.teams.q_learning.IQL",
    "mappo": "sc2agents.algorithms.teams.ppo.MAPPO",
    "ippo": "sc2agents.algorithms.teams.ppo.IPPO",
}
