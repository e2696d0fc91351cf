"""The modules of the packages `smac` and `smacv2`, filled with our classes.

`python -m sc2agents.smac` puts the folder `packages` on the path, so that importing either package
ends here, in a program's worker processes too.
"""

import itertools
import sys
from types import ModuleType
from typing import Any

from pysc2.maps.lib import Map

from sc2agents import smac
from sc2agents.envs.sc2.installation import allow_unparsed_flags
from sc2agents.envs.teams import distributions
from sc2agents.errors import warn
from sc2agents.smac.getters import Direction
from sc2agents.spec.smac_maps import SMAC_FOLDER, SMAC_MAPS, SMACV2_FIELD, SMACV2_MAPS

Registry = dict[str, dict[str, Any]]

_ABILITIES = {"move": 16, "attack": 23, "stop": 4, "heal": 386}
_registry: Registry = {}  # Of both packages. Programs add to it, and change a map's `limit`.
_envs_made = itertools.count()


class StarCraft2Env(smac.StarCraft2Env):
    """Takes its episode limit from the registry, as SMAC's class does."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        _follow_registry(self)


class StarCraftCapabilityEnvWrapper(smac.StarCraftCapabilityEnvWrapper):
    """Gives each env other teams, even where those of one process have the same seed."""

    _number: int

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        vars(self)["_number"] = next(_envs_made)
        super().__init__(*arguments, **keywords)
        _follow_registry(self)

    def _name_among_envs(self) -> str:
        return f"{super()._name_among_envs()} {self._number}"


def _get_map_params(map_name: str) -> dict[str, Any]:
    """Returns the registry's entry, or else what we make of that name or file."""
    return _registry.get(map_name) or smac.get_map_params(map_name)


def _follow_registry(env: smac.StarCraft2Env) -> None:
    if params := _registry.get(str(env.map_name)) or _registry.get(env._team.scenario.name):
        env.episode_limit = params["limit"]


class SMACMap(Map):  # type: ignore[misc]
    """A map for PySC2 to launch. Only a program with its own copy of SMAC's env asks for one."""

    directory = SMAC_FOLDER
    players = 2
    step_mul = 8
    game_steps_per_episode = 0

    def __init__(self) -> None:
        warn(
            "This program has its own copy of SMAC's env, which plays the simulator over the "
            "protocol, many times more slowly. If it is unchanged, name its file with --replace."
        )


def install_smac() -> None:
    """Makes the modules of `smac`."""
    _install("smac", {name: name for name in SMAC_MAPS}, {"StarCraft2Env": StarCraft2Env})


def install_smacv2() -> None:
    """Makes the modules of `smacv2`."""
    names = "StarCraft2Env", "StarCraftCapabilityEnvWrapper"
    classes = dict.fromkeys(names, StarCraftCapabilityEnvWrapper)
    _install("smacv2", dict.fromkeys(SMACV2_MAPS, SMACV2_FIELD), classes)
    _add_module("smacv2.env.starcraft2.wrapper", classes)
    public = {name: each for name, each in vars(distributions).items() if name[0] != "_"}
    _add_module("smacv2.env.starcraft2.distributions", public)


def _install(package: str, map_files: dict[str, str], classes: dict[str, Any]) -> None:
    allow_unparsed_flags()
    if not _registry:
        _registry.update({name: smac.get_map_params(name) for name in (*SMAC_MAPS, *SMACV2_MAPS)})
    base, lookup = {"MultiAgentEnv": smac.MultiAgentEnv}, {"get_map_params": _get_map_params}
    constants = {"Direction": Direction, "actions": _ABILITIES}
    maps = {name: type(name, (SMACMap,), {"filename": file}) for name, file in map_files.items()}
    registry = {"map_param_registry": _registry, "get_smac_map_registry": lambda: _registry}
    modules: dict[str, dict[str, Any]] = {
        "env": base | classes,
        "env.multiagentenv": base,
        "env.starcraft2": {},
        "env.starcraft2.starcraft2": base | classes | constants | lookup,
        "env.starcraft2.maps": lookup,
        "env.starcraft2.maps.smac_maps": {"SMACMap": SMACMap} | maps | registry,
    }
    for name, contents in modules.items():
        _add_module(f"{package}.{name}", contents)


def _add_module(name: str, contents: dict[str, Any]) -> None:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(contents)
    parent, _, child = name.rpartition(".")
    setattr(sys.modules[parent], child, module)
