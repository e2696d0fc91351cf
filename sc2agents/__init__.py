"""Trains StarCraft II agents on PySC2 with TensorFlow, on the real game or on our simulator.

The names in `__all__`, `sc2agents.compat`, the Gymnasium ids and the command line are public
and keep working from release to release. Everything else is internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

from sc2agents import compat as compat
from sc2agents.errors import GameError, UsageError
from sc2agents.spec.minigames import MINI_GAMES as _MINI_GAMES

if TYPE_CHECKING:
    from sc2agents.envs.dummy_vec_env import DummyVecEnv
    from sc2agents.envs.make_vec_env import make_vec_env
    from sc2agents.envs.subproc_vec_env import SubprocVecEnv
    from sc2agents.training.evaluating import evaluate
    from sc2agents.training.players import load_agent
    from sc2agents.training.train import train

__all__ = [
    "DummyVecEnv",
    "GameError",
    "SubprocVecEnv",
    "UsageError",
    "evaluate",
    "load_agent",
    "make_vec_env",
    "train",
]

# Imported on first use, so that game processes load only what they need.
_HOMES = {
    "DummyVecEnv": "envs.dummy_vec_env",
    "SubprocVecEnv": "envs.subproc_vec_env",
    "make_vec_env": "envs.make_vec_env",
    "train": "training.train",
    "evaluate": "training.evaluating",
    "load_agent": "training.players",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


for _map in _MINI_GAMES:
    gymnasium.register(
        f"sc2agents/{_map}-v0",
        entry_point="sc2agents.envs.gym.minigames:MiniGameEnv",
        vector_entry_point="sc2agents.envs.gym.minigames:MiniGameVectorEnv",
        kwargs={"map": _map},
    )
