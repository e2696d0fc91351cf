"""A checkpoint: an algorithm's state, with the experiment that it came from."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sc2agents.algorithms.state import DamagedError, State
from sc2agents.envs.sc2.real_maps import GameMap, RealMap, as_team_task
from sc2agents.envs.vec_env import AnyInterface
from sc2agents.errors import UsageError
from sc2agents.evaluation.scores import rules_version_of
from sc2agents.experiment.options import Experiment, Values, family_of
from sc2agents.spec.gym_interface import GymInterface
from sc2agents.spec.interface import Interface
from sc2agents.spec.smac_maps import SMAC_MAPS
from sc2agents.spec.team_interface import TeamInterface
from sc2agents.version import VERSION

PRETRAINED = "pretrained"
# The weights fit only these,
_BINDING = (
    "network", "resolution", "step_mul", "functions", "layers", "ar", "dueling", "nstack",
    "action_repeat", "normalize_obs", "normalize_reward", "actions",
)  # fmt: skip
# and the values that they predict are in these terms.
_ADVISED = ("algorithm", "gamma", "reward_scale", "clip_reward", "env", "order_steps")
_HEADS = {
    "deepq": "Q-values",
    "async-q": "Q-values",
    "deepq-4way": "four Q-values",
    "qmix": "a mixer",
    "vdn": "Q-values that add up",
    "iql": "each agent's Q-values",
    "mappo": "a central critic",
    "ippo": "each agent's critic",
}
_INTERFACES = {"shape": GymInterface, "n_agents": TeamInterface}  # By a field of their own.


@dataclass(frozen=True)
class Checkpoint:
    experiment: Experiment
    interface: AnyInterface
    game: str
    state: State

    def save(self, path: Path) -> None:
        self.state.save(
            path,
            **self.experiment.to_json(),
            version=VERSION,
            game=self.game,
            rules_version=rules_version_of(self.game),
            interface=asdict(self.interface),
        )

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        state, stored = State.load(path)
        try:
            kinds = (kind for key, kind in _INTERFACES.items() if key in stored["interface"])
            kind: Any = next(kinds, Interface)
            interface = kind.from_json(stored["interface"])
            return cls(Experiment.from_json(stored), interface, stored["game"], state)
        except (LookupError, TypeError):
            raise DamagedError(f"{path} does not describe a run, as `train` would have.") from None


def pretrained_path(map_name: str) -> Path:
    return Path(__file__).parent.parent / PRETRAINED / f"{map_name}.npz"


def load_pretrained(game_map: GameMap, asked: Values) -> Checkpoint:
    """The best one that was trained with the options asked for, or else just the best."""
    checkpoints = all_pretrained(game_map)
    if "label_noise" in asked or asked.get("teacher", "none") not in ("none", "script"):
        asked = {"actions": "functions"} | asked  # Neither goes with orders.
    for checkpoint in checkpoints:
        stored = checkpoint.experiment.options
        if all(
            asked[name] == stored.get(name) for name in asked.keys() & {*_BINDING, "order_steps"}
        ):
            return checkpoint
    return checkpoints[0]


def all_pretrained(game_map: GameMap) -> list[Checkpoint]:
    """The best first. Programs count on the first release's network, functions and resolution."""
    if not game_map.base:
        raise UsageError(
            f"Only the seven mini-games have a pretrained agent, not {game_map.name}. So do some "
            "of SMAC's maps."
        )
    if not pretrained_path(game_map.base).exists():
        teams = ", ".join(name for name in SMAC_MAPS if pretrained_path(name).exists())
        raise UsageError(f"{game_map.name} has no pretrained team. Train one, or play {teams}.")
    paths = pretrained_path(game_map.base), pretrained_path(f"{game_map.base}-entity")
    return [Checkpoint.load(path) for path in paths if path.exists()]


def check_same_game(checkpoint: Checkpoint, game_map: GameMap | None) -> None:
    """A variation of the checkpoint's mini-game will do, and on the real game's maps, its race.

    A team fits any task with the same units, which its interface decides.
    """

    def kind(each: GameMap | None) -> str:
        if isinstance(each, RealMap):
            return f"the real game's maps as {each.race}"
        if team_task := as_team_task(each):
            return f"the team task {team_task.name}"
        return (each.base or "a scenario of your own") if each else "a Gymnasium env"

    trained, asked = kind(checkpoint.experiment.game_map), kind(game_map)
    are_teams = as_team_task(checkpoint.experiment.game_map) and as_team_task(game_map)
    if trained != asked and not are_teams:
        raise UsageError(f"This checkpoint was trained on {trained}, and does not fit {asked}.")


def inherited_options(start: Checkpoint, asked: Values) -> Values:
    stored = start.experiment.options
    for name in _BINDING:
        if name in stored and asked.get(name, stored[name]) != stored[name]:
            raise UsageError(
                f"The checkpoint was trained with {name} {stored[name]}, not {asked[name]}. "
                f"Leave {name} out."
            )
    algorithms = [stored["algorithm"], (stored | asked)["algorithm"]]
    has, needs = (_HEADS.get(family_of(each), "a policy") for each in algorithms)
    if has != needs:
        raise UsageError(
            f"The checkpoint's {algorithms[0]} has {has}, and {algorithms[1]} needs {needs}. "
            "Leave algorithm out."
        )
    kept = (*_BINDING, *_ADVISED, *["map"] * ("map" not in asked))
    return {name: stored[name] for name in kept if name in stored}
