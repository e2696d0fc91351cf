"""Who can play: checkpoints, scripts, random play and outside agents."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sc2agents.envs.factory import make_interface
from sc2agents.envs.sc2.agent_env import import_agent_class
from sc2agents.envs.sc2.real_maps import GameMap, RealMap, load_map
from sc2agents.errors import UsageError, choose
from sc2agents.scripted import make_expert
from sc2agents.scripted.pysc2_adapter import PySC2Agent
from sc2agents.scripted.random_agent import RandomAgent
from sc2agents.spec.agent import Agent
from sc2agents.spec.coordinates import Size, parse_resolution
from sc2agents.spec.interface import Interface
from sc2agents.training.checkpoints import Checkpoint
from sc2agents.training.config import Config
from sc2agents.training.run_folder import RunFolder
from sc2agents.training.starting_points import PRETRAINED, check_same_game, load_pretrained
from sc2agents.training.task import make_learner

PYSC2_SCREEN, PYSC2_MINIMAP = Size(84, 84), Size(64, 64)


@dataclass(frozen=True)
class Player:
    """One of a checkpoint, the script, random play, or the path of a PySC2 agent's class."""

    name: str
    game_map: GameMap | None
    interface: Any  # A checkpoint's can be a `GymInterface`.
    checkpoint: Checkpoint | None = None

    @property
    def is_outside(self) -> bool:
        return not self.checkpoint and self.name not in ("random", "scripted")

    def agent(self, seed: int, greedy: bool = False, explaining: bool = False) -> Agent:
        if self.checkpoint:
            config = replace(self.checkpoint.config, device="auto")  # It may be another machine's.
            learner = make_learner(config, self.interface, np.random.default_rng(seed))
            learner.adopt(self.checkpoint.model)
            return (learner.explaining_agent if explaining else learner.agent)(seed, greedy)
        if self.name == "scripted" and self.game_map:
            return make_expert(self.game_map.base, self.interface)
        return RandomAgent(self.interface, seed)  # An outside agent's game ignores it.


def trained_player(
    name: str,
    checkpoint: Checkpoint,
    game_map: GameMap | None,
    resolution: int | str | None,
    step_mul: int | None,
) -> Player:
    config, interface = checkpoint.config, checkpoint.interface
    check_same_game(checkpoint, game_map or config.scenario)
    if not isinstance(interface, Interface):
        return Player(name, None, interface, checkpoint)
    size = None if resolution is None else parse_resolution(resolution)
    asked = {
        "resolution": (size, interface.screen_size),
        "step_mul": (step_mul, interface.step_mul),
    }
    for option, (given, trained) in asked.items():
        if given not in (None, trained):
            raise UsageError(
                f"This checkpoint was trained with {option} {trained}, not {given}. "
                f"Leave {option} out."
            )
    return Player(name, game_map or config.scenario, interface, checkpoint)


def named_player(
    typed: str, game_map: GameMap, resolution: int | str | None, step_mul: int | None
) -> Player:
    name = typed.strip().lower()
    if name == PRETRAINED:
        return trained_player(name, load_pretrained(game_map), game_map, resolution, step_mul)
    if name == "scripted" and isinstance(game_map, RealMap):
        raise UsageError(f"Only the seven mini-games have a script, not {game_map.name}.")
    step_mul = Config.step_mul if step_mul is None else step_mul
    functions = "map" if name == "scripted" else "all"
    size = Config.resolution if resolution is None else resolution
    interface = make_interface(game_map, size, step_mul, functions)
    if name in ("random", "scripted"):
        return Player(name, game_map, interface)
    if "." not in name and ":" not in name:
        choose("agent", typed, ("random", "scripted", PRETRAINED, "package.module.Class"))
    import_agent_class(typed.strip())
    if resolution is None:
        interface = replace(interface, screen_size=PYSC2_SCREEN, minimap_size=PYSC2_MINIMAP)
    return Player(typed.strip(), game_map, interface)


def load_agent(
    run_dir: str | Path,
    *,
    checkpoint: str = "best",
    greedy: bool = False,
    seed: int = 0,
    map: str | Path | None = None,
) -> PySC2Agent:
    """An agent for an ordinary PySC2 loop. `checkpoint` is "best" or "latest".

    With a `map`, `run_dir` is instead "pretrained", "scripted" or "random".
    """
    if map is None:
        player = trained_player(str(run_dir), RunFolder(run_dir).load(checkpoint), None, None, None)
    else:
        name = choose("agent", str(run_dir), (PRETRAINED, "scripted", "random"))
        player = named_player(name, load_map(map), None, None)
    if player.checkpoint and not player.game_map:
        raise UsageError(
            f"{run_dir} learned {player.checkpoint.config.env}, not a map. Use evaluate."
        )
    return PySC2Agent(player.agent(seed, greedy), player.interface)
