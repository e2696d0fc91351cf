"""Trains StarCraft II agents on PySC2 with TensorFlow, on the real game or on our simulator.

The names in `__init__.pyi`, `sc2agents.compat`, `sc2agents.sb3`, `sc2agents.smac`, the Gymnasium
ids and the command line are public and keep working from release to release. The rest is internal.
"""

import gymnasium
import lazy_loader

from sc2agents import compat as compat
from sc2agents import errors as _errors
from sc2agents.spec.minigames import MINI_GAMES as _MINI_GAMES
from sc2agents.version import VERSION

__version__ = VERSION
_load_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = _errors.naming_missing_libraries()(_load_name)

for _name in (*_MINI_GAMES, "Scenario"):  # That one takes map="FILE.toml".
    gymnasium.register(
        f"sc2agents/{_name}-v0",
        entry_point="sc2agents.envs.gym_envs:MiniGameEnv",
        vector_entry_point="sc2agents.envs.gym_envs:MiniGameVectorEnv",
        kwargs={"map": _name if _name in _MINI_GAMES else None},
    )
