"""The checkpoints that come with the package, and starting a run from these or any other."""

from importlib import resources
from pathlib import Path
from typing import Any

from sc2agents.algorithms import ALGORITHMS
from sc2agents.algorithms.settings import QSettings
from sc2agents.envs.sc2.real_maps import GameMap, RealMap
from sc2agents.errors import UsageError
from sc2agents.training.checkpoints import Checkpoint
from sc2agents.training.run_folder import RunFolder

PRETRAINED = "pretrained"
# The weights fit only these,
_BINDING = (
    "network", "resolution", "step_mul", "functions", "layers", "ar", "dueling", "nstack",
    "action_repeat", "normalize_obs", "normalize_reward",
)  # fmt: skip
# and the values that they predict are in these terms.
_ADVISED = ("algorithm", "gamma", "reward_scale", "clip_reward")


def pretrained_path(map_name: str) -> Path:
    return Path(str(resources.files("sc2agents")), PRETRAINED, f"{map_name}.npz")


def load_pretrained(game_map: GameMap) -> Checkpoint:
    if not game_map.base:
        raise UsageError(f"Only the seven mini-games have a pretrained agent, not {game_map.name}.")
    return Checkpoint.load(pretrained_path(game_map.base))


def load_start(typed: str | Path, game_map: GameMap | None) -> Checkpoint:
    if str(typed).strip().lower() != PRETRAINED:
        folder = RunFolder(str(typed).strip())
        if not any(path.exists() for path in (folder.best, *folder.newest_first)):
            raise UsageError(
                f"{folder.path} holds no checkpoint. "
                "Give --init_from a run's folder, or pretrained."
            )
        return folder.load("best")
    if game_map is None:
        raise UsageError("Name the mini-game whose pretrained agent to start from, with --map.")
    return load_pretrained(game_map)


def check_same_game(checkpoint: Checkpoint, game_map: GameMap | None) -> None:
    """A variation of the checkpoint's mini-game will do, and on the real game's maps, its race."""

    def kind(each: GameMap | None) -> str:
        if isinstance(each, RealMap):
            return f"the real game's maps as {each.race}"
        return (each.base or each.name) if each else "a Gymnasium env"

    trained, asked = kind(checkpoint.config.scenario), kind(game_map)
    if trained != asked:
        raise UsageError(f"This checkpoint was trained on {trained}, and does not fit {asked}.")


def inherited_options(start: Checkpoint, given: dict[str, Any]) -> dict[str, Any]:
    stored = start.config.to_json()["options"]
    for name in _BINDING:
        if name in stored and given.get(name, stored[name]) != stored[name]:
            raise UsageError(
                f"The checkpoint was trained with {name} {stored[name]}, not {given[name]}. "
                f"Leave {name} out."
            )
    trained, asked = stored["algorithm"], given.get("algorithm", stored["algorithm"])
    if _heads_of(trained) != _heads_of(asked):
        raise UsageError(
            f"The checkpoint's {trained} has {_heads_of(trained)}, and {asked} needs "
            f"{_heads_of(asked)}. Leave algorithm out."
        )
    return {name: stored[name] for name in (*_BINDING, *_ADVISED) if name in stored}


def _heads_of(algorithm: str) -> str:
    if algorithm == "deepq-4way":
        return "four Q-values"
    return "Q-values" if issubclass(ALGORITHMS[algorithm].settings, QSettings) else "a policy"
