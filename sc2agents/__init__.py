"""Trains StarCraft II agents on PySC2 with TensorFlow, on the real game or on our simulator.

The names in `__all__`, `sc2agents.compat`, `sc2agents.sb3`, `sc2agents.smac`, the Gymnasium ids and
the command line are public and keep working from release to release. The rest is internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

from sc2agents import compat as compat
from sc2agents.errors import GameError, UsageError
from sc2agents.spec.minigames import MINI_GAMES as _MINI_GAMES
from sc2agents.version import VERSION

if TYPE_CHECKING:
    from sc2agents.algorithms.a2c import A2C
    from sc2agents.algorithms.acktr import ACKTR
    from sc2agents.algorithms.asynchronous import A3C, AsyncQ
    from sc2agents.algorithms.base import Algorithm, Callback
    from sc2agents.algorithms.configs import (
        A2CConfig,
        A3CConfig,
        ACKTRConfig,
        AsyncQConfig,
        DeepQConfig,
        IMPALAConfig,
        PPOConfig,
        TeamPPOConfig,
        TeamQConfig,
    )
    from sc2agents.algorithms.dqn import DeepQ
    from sc2agents.algorithms.impala import IMPALA
    from sc2agents.algorithms.mappo import IPPO, MAPPO
    from sc2agents.algorithms.ppo import PPO
    from sc2agents.algorithms.qmix import IQL, QMIX, VDN
    from sc2agents.envs.dummy_vec_env import DummyVecEnv
    from sc2agents.envs.make_vec_env import make_vec_env
    from sc2agents.envs.subproc_vec_env import SubprocVecEnv
    from sc2agents.envs.tasks import make_env
    from sc2agents.experiment.callbacks import Evaluation, Logger, ProgressBar
    from sc2agents.experiment.evaluate import evaluate
    from sc2agents.experiment.players import load_agent
    from sc2agents.experiment.train import train
    from sc2agents.networks.base import Encoding, Network
    from sc2agents.networks.marl import TeamOutput
    from sc2agents.options import option

__version__ = VERSION
__all__ = [
    "A2C",
    "A3C",
    "ACKTR",
    "IMPALA",
    "IPPO",
    "IQL",
    "MAPPO",
    "PPO",
    "QMIX",
    "VDN",
    "A2CConfig",
    "A3CConfig",
    "ACKTRConfig",
    "Algorithm",
    "AsyncQ",
    "AsyncQConfig",
    "Callback",
    "DeepQ",
    "DeepQConfig",
    "DummyVecEnv",
    "Encoding",
    "Evaluation",
    "GameError",
    "IMPALAConfig",
    "Logger",
    "Network",
    "PPOConfig",
    "ProgressBar",
    "SubprocVecEnv",
    "TeamOutput",
    "TeamPPOConfig",
    "TeamQConfig",
    "UsageError",
    "evaluate",
    "load_agent",
    "make_env",
    "make_vec_env",
    "option",
    "train",
]  # fmt: skip

# Imported on first use, so that game processes load only what they need.
_HOMES = {
    "algorithms.base": "Algorithm Callback",
    "algorithms.a2c": "A2C",
    "algorithms.asynchronous": "A3C AsyncQ",
    "algorithms.acktr": "ACKTR",
    "algorithms.dqn": "DeepQ",
    "algorithms.impala": "IMPALA",
    "algorithms.ppo": "PPO",
    "algorithms.mappo": "IPPO MAPPO",
    "algorithms.qmix": "IQL QMIX VDN",
    "algorithms.configs": (
        "A2CConfig A3CConfig ACKTRConfig AsyncQConfig DeepQConfig IMPALAConfig PPOConfig "
        "TeamPPOConfig TeamQConfig"
    ),
    "envs.dummy_vec_env": "DummyVecEnv",
    "envs.make_vec_env": "make_vec_env",
    "envs.subproc_vec_env": "SubprocVecEnv",
    "envs.tasks": "make_env",
    "experiment.callbacks": "Evaluation Logger ProgressBar",
    "experiment.evaluate": "evaluate",
    "experiment.players": "load_agent",
    "experiment.train": "train",
    "networks.base": "Encoding Network",
    "networks.marl": "TeamOutput",
    "options": "option",
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


for _name in (*_MINI_GAMES, "Scenario"):  # That one takes map="FILE.toml".
    gymnasium.register(
        f"sc2agents/{_name}-v0",
        entry_point="sc2agents.envs.gym.minigames:MiniGameEnv",
        vector_entry_point="sc2agents.envs.gym.minigames:MiniGameVectorEnv",
        kwargs={"map": _name if _name in _MINI_GAMES else None},
    )
