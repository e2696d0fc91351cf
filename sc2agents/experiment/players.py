"""Who can play: checkpoints, scripts, random play, a user's policy and PySC2's agents."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.algorithms.teachers import script_for
from sc2agents.envs.factory import in_functions
from sc2agents.envs.interfaces import env_options, make_interface
from sc2agents.envs.sc2.agent_env import import_agent_class
from sc2agents.envs.sc2.real_maps import GameMap, as_team_task, load_map
from sc2agents.envs.tasks import EnvOptions
from sc2agents.envs.teams.team import TeamStep
from sc2agents.errors import UsageError, check_range, choose
from sc2agents.experiment.checkpoints import (
    PRETRAINED,
    Checkpoint,
    all_pretrained,
    check_same_game,
    load_pretrained,
)
from sc2agents.experiment.options import Values
from sc2agents.experiment.run_folder import RunFolder
from sc2agents.options import class_path
from sc2agents.scripted.pysc2_adapter import PySC2Agent
from sc2agents.scripted.random_agent import RandomAgent, RandomOrders
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Nested, stack
from sc2agents.spec.coordinates import Size
from sc2agents.spec.interface import Interface
from sc2agents.spec.minigames import MINI_GAMES
from sc2agents.spec.seeds import MAX_SEED
from sc2agents.spec.team_interface import OWN_KEYS, RECENT_ACTIONS

PYSC2_SCREEN, PYSC2_MINIMAP = Size(84, 84), Size(64, 64)


@dataclass(frozen=True)
class Player:
    name: str
    game_map: GameMap | None
    interface: Any  # A checkpoint's can be a `GymInterface`.
    make_agent: Callable[..., Agent]  # Takes what `Algorithm.agent` does.
    checkpoint: Checkpoint | None = None
    is_pysc2_agent: bool = False  # Then `name` is its path, and its game ignores our actions.


def trained_player(
    name: str, checkpoint: Checkpoint, game_map: GameMap | None, view: Values, device: str = "auto"
) -> Player:
    """`view` has those of the interface's options that the user gave."""
    experiment, interface = checkpoint.experiment, checkpoint.interface
    check_same_game(checkpoint, game_map or experiment.game_map)
    asked = replace(experiment.env, **view)
    for option in view:
        if (given := getattr(asked, option)) != (trained := getattr(experiment.env, option)):
            raise UsageError(
                f"This checkpoint was trained with {option} {trained}, not {given}. "
                f"Leave {option} out."
            )

    @cache
    def algorithm() -> Any:
        made = experiment.make_player(interface, device)
        made.set_weights(checkpoint.state.weights)
        return made

    def make_agent(*arguments: Any, **options: Any) -> Any:
        return algorithm().agent(*arguments, **options)

    return Player(name, game_map or experiment.game_map, interface, make_agent, checkpoint)


def named_player(typed: Any, game_map: GameMap, view: Values, device: str = "auto") -> Player:
    """`typed` is one of our names, a PySC2 agent's class or its path, or a policy."""
    if not isinstance(typed, str | type):
        agent = typed if hasattr(typed, "act") else _Policy(getattr(typed, "predict", typed))
        return Player("policy", game_map, make_interface(game_map, **view), lambda *_, **__: agent)
    path = class_path(typed)
    is_ours = "." not in path and ":" not in path
    name = (
        choose("agent", path, ("random", "scripted", PRETRAINED, "module.Class")) if is_ours else ""
    )
    if name == PRETRAINED:
        options = EnvOptions.picked(view)  # In the spelling that checkpoints store.
        checkpoint = load_pretrained(game_map, {key: getattr(options, key) for key in view})
        return trained_player(name, checkpoint, game_map, view, device)
    if name == "scripted":
        interface = make_interface(game_map, **view)
        return Player(name, game_map, interface, lambda *_, **__: script_for(game_map, interface))
    gives_orders = EnvOptions.picked(view).actions == "orders"
    interface = make_interface(
        game_map, **Values(functions="map" if gives_orders else "all") | view
    )
    if not is_ours:
        if gives_orders:
            raise UsageError("A PySC2 agent plays in functions. Leave out actions.")
        import_agent_class(path)
        if "resolution" not in view:
            interface = replace(interface, screen_size=PYSC2_SCREEN, minimap_size=PYSC2_MINIMAP)

    def at_random(seed: int, *_: Any, **__: Any) -> Agent:
        return RandomOrders(seed) if interface.orders else RandomAgent(interface, seed)

    return Player(name or path, game_map, interface, at_random, is_pysc2_agent=not is_ours)


class _Policy:
    def __init__(self, function: Any) -> None:
        if not callable(function):
            raise UsageError(f"agent must be a name, a class or a function, not {function!r}.")
        self._function = function

    def act(self, observation: Nested, first: NDArray[np.bool_]) -> NDArray[Any]:
        result = self._function(observation)
        return np.asarray(result[0] if isinstance(result, tuple) else result)


class LoadedAgent(PySC2Agent):
    """Plays in a PySC2 loop through `step`, and in our Gymnasium envs through `predict`.

    It is the first of `players`, unless it is shown a game that only another one can read.
    """

    def __init__(self, players: list[Player], seed: int, greedy: bool) -> None:
        self._players, self._greedy, player = players, greedy, players[0]
        self._agents = cache(lambda index, greedy: players[index].make_agent(seed, greedy))
        self._in_functions = cache(
            lambda index: in_functions(
                self._agents(index, greedy), player.game_map, players[index].interface
            )
        )
        super().__init__(self._in_functions(0), player.interface)
        self.env_options = env_options(player.interface)  # For `gymnasium.make`.
        if player.checkpoint and player.checkpoint.experiment.name not in MINI_GAMES:
            self.env_options["map"] = player.checkpoint.experiment.run.map

    def step(self, obs: Any) -> Any:
        screens = [player.interface.screen_size.shape for player in self._players]
        if (shape := np.shape(obs.observation.get("feature_screen"))[1:]) in screens:
            index = screens.index(shape)
            self._agent = self._in_functions(index)
            self._interface = self._players[index].interface.in_functions
        return super().step(obs)

    def predict(
        self,
        observation: Nested,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[NDArray[Any], Any]:
        """`(action, state)` for one observation or a batch, as in Stable-Baselines3.

        A recurrent agent goes on from its own last state unless it is given one, and without
        `episode_start` it forgets whenever the game's clock is at 0.
        """
        is_batch = np.ndim(observation["game_loop"]) == 2
        batch = observation if is_batch else stack([observation])
        reads = [
            all(np.shape(batch.get(key))[1:] == shape for key, (shape, _) in arrays.items())
            for arrays in (player.interface.arrays for player in self._players)
        ]
        if not any(reads):
            raise UsageError(
                "This observation is not what the agent reads. "
                "Make the env with gymnasium.make(id, **agent.env_options)."
            )
        agent = self._agents(reads.index(True), deterministic or self._greedy)
        first = batch["game_loop"][:, 0] == 0 if episode_start is None else episode_start
        first = np.asarray(first, bool).reshape(-1)
        if state is not None or first.all():
            vars(agent)["memory"] = state
        actions = agent.act(batch, first)
        return actions if is_batch else actions[0], getattr(agent, "memory", None)


class LoadedTeam:
    """Plays `sc2agents.smac.BatchedEnv` through `predict`."""

    def __init__(self, player: Player) -> None:
        self._agent: Any = player.make_agent()
        self._interface = player.interface

    def predict(self, step: TeamStep, state: Any = None) -> tuple[NDArray[Any], Any]:
        """`(actions, state)`. Hand back the state with the next step, and None after a reset."""
        if np.shape(step.obs)[1:] != self._interface.arrays["observation"][0]:
            raise UsageError("This step is not of the team's map with SMAC's default arguments.")
        blank = np.full((*step.obs.shape[:2], RECENT_ACTIONS), -1, np.int32)
        first, recent, self._agent.memory = state or (np.ones(len(blank), bool), blank, None)
        recent = np.where(first[:, None, None], blank, recent)
        seen = dict(zip(OWN_KEYS, (step.obs, step.avail_actions, recent), strict=True))
        actions = self._agent.act(seen, first)
        recent = np.concatenate([actions[..., None], recent[..., :-1]], axis=2)
        return actions, (step.terminated | step.truncated, recent, self._agent.memory)


def load_agent(
    run_dir: str | Path,
    *,
    checkpoint: str = "best",
    greedy: bool = False,
    seed: int = 0,
    map: str | Path | None = None,
) -> Any:
    """An agent for a PySC2 loop or our Gymnasium envs. `checkpoint` is "best" or "latest".

    With a `map`, `run_dir` is instead "pretrained", "scripted" or "random". A trained team
    plays `sc2agents.smac.BatchedEnv`.
    """
    if map is None:
        players = [trained_player(str(run_dir), RunFolder(run_dir).load(checkpoint), None, {})]
    else:
        name = choose("agent", str(run_dir), (PRETRAINED, "scripted", "random"))
        if checkpoint != "best":
            raise UsageError("checkpoint has an effect only with a run's folder. Leave it out.")
        if greedy and name != PRETRAINED:
            raise UsageError(f"greedy has no effect on the {name} agent. Leave it out.")
        if as_team_task(game_map := load_map(map)) and name != PRETRAINED:
            raise UsageError(
                f"Only a trained team can be loaded. Score the {name} one with evaluate."
            )
        players = (
            [trained_player(name, each, game_map, {}) for each in all_pretrained(game_map)]
            if name == PRETRAINED
            else [named_player(name, game_map, {})]
        )
    if as_team_task((player := players[0]).game_map):
        return LoadedTeam(player)
    if not isinstance(player.interface, Interface):
        raise UsageError(f"{run_dir} learned a Gymnasium env, not a map. Use evaluate.")
    return LoadedAgent(players, check_range("seed", seed, 0, MAX_SEED), greedy)
