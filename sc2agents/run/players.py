"""Who can play: checkpoints, scripts, random play, a user's policy and PySC2's agents."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sc2agents.algorithms.teachers import script_for
from sc2agents.envs.interfaces import EnvOptions, env_options, make_interface
from sc2agents.envs.loading import load_map_task
from sc2agents.envs.sc2.env import import_agent_class, in_functions
from sc2agents.envs.task import MapTask, Task, TeamTask
from sc2agents.envs.teams.battles import check_equal_sides
from sc2agents.envs.teams.team import Team, TeamStep
from sc2agents.errors import UsageError, check_range, choose
from sc2agents.evaluation.playing import TeamPolicy
from sc2agents.options import Values, class_path
from sc2agents.run.checkpoint import PRETRAINED, Checkpoint, RunFolder, load_pretrained
from sc2agents.run.export import OnnxAgent
from sc2agents.scripted.agents import PySC2Agent, RandomAgent, RandomOrders
from sc2agents.scripted.teams import focus_fire, random_actions
from sc2agents.spec.agent import Agent, Explaining
from sc2agents.spec.batches import Nested, stack
from sc2agents.spec.coordinates import Size
from sc2agents.spec.interface import (
    OWN_KEYS,
    RECENT_ACTIONS,
    AnyInterface,
    Interface,
    Observation,
    TeamInterface,
)
from sc2agents.spec.minigames import MINI_GAMES
from sc2agents.spec.seeds import MAX_SEED

if TYPE_CHECKING:
    from sc2agents.algorithms.base import Algorithm

PYSC2_SCREEN, PYSC2_MINIMAP = Size(84, 84), Size(64, 64)
_NAMES = ("random", "scripted", PRETRAINED)


@dataclass(frozen=True)
class Player:
    """An agent that has yet to be built, with the task and the interface that it plays."""

    name: str
    task: Task
    interface: AnyInterface
    make_agent: Callable[..., Agent]  # Takes what `Algorithm.agent` does.
    checkpoint: Checkpoint | None = None
    is_pysc2_agent: bool = False  # Then `name` is its path, and its env ignores our actions.


def trained_player(
    name: str,
    checkpoint: Checkpoint,
    task: Task | None = None,
    view: Values | None = None,
    device: str = "auto",
) -> Player:
    """Returns a checkpoint's player, by default on its own task.

    `view` has those of the interface's options that the user gave, which have to agree with it.
    """
    experiment = checkpoint.experiment
    task = task or experiment.task
    checkpoint.check_fits(task)
    asked = replace(experiment.env, **view or {})
    for option in view or {}:
        given, trained = getattr(asked, option), getattr(experiment.env, option)
        if given != trained:
            raise UsageError(
                f"This checkpoint was trained with {option} {trained}, not {given}. "
                f"Leave {option} out."
            )

    interface = checkpoint.interface_on(task)

    @cache
    def algorithm() -> "Algorithm":
        made = experiment.make_player(interface, device)
        made.set_weights(checkpoint.state.weights)
        return made

    def make_agent(*arguments: Any, **options: Any) -> Agent:
        return algorithm().agent(*arguments, **options)

    return Player(name, task, interface, make_agent, checkpoint)


def named_player(typed: Any, task: MapTask, view: Values, device: str = "auto") -> Player:
    """Returns the player for one of our names, a PySC2 agent's class or its path, or a policy."""
    game_map = task.game_map
    if exported := _exported_agent(typed, task, view):
        return Player("ONNX policy", task, exported.interface, lambda *_, **__: exported)
    if not isinstance(typed, str | type):
        agent = typed if hasattr(typed, "act") else _Policy(getattr(typed, "predict", typed))
        interface = make_interface(game_map, **_view_of(agent) | view)
        return Player("policy", task, interface, lambda *_, **__: agent)

    path = class_path(typed)
    is_ours = "." not in path and ":" not in path
    name = choose("agent", path, (*_NAMES, "module.Class")) if is_ours else path
    if name == PRETRAINED:
        return trained_player(name, load_pretrained(task), task, view, device)
    if name == "scripted":
        interface = make_interface(game_map, **view)
        return Player(name, task, interface, lambda *_, **__: script_for(game_map, interface))

    gives_orders = EnvOptions.picked(view).actions == "orders"
    functions: Values = {"functions": "map" if gives_orders else "all"}
    interface = make_interface(game_map, **functions | view)
    if not is_ours:
        if gives_orders:
            raise UsageError("A PySC2 agent plays in functions. Leave out actions.")
        import_agent_class(path)
        if "resolution" not in view:
            interface = replace(interface, screen_size=PYSC2_SCREEN, minimap_size=PYSC2_MINIMAP)

    def at_random(seed: int, *_: object, **__: object) -> Agent:
        return RandomOrders(seed) if interface.orders else RandomAgent(interface, seed)

    return Player(name, task, interface, at_random, is_pysc2_agent=not is_ours)


def _view_of(agent: object) -> Values:
    """Returns the options of the interface that one of our algorithms' agents learned with."""
    trained = getattr(agent, "interface", None)
    if not isinstance(trained, Interface):
        return {}
    options = env_options(trained)
    del options["max_units"]  # That is for the map to say.
    return options


def _exported_agent(typed: Any, task: Task, view: Values) -> OnnxAgent | None:
    """Returns the agent if `typed` is an `OnnxAgent` or its file, and fits the task."""
    is_file = isinstance(typed, str | Path) and str(typed).strip().lower().endswith(".onnx")
    agent = OnnxAgent(typed) if is_file else typed
    if not isinstance(agent, OnnxAgent):
        return None
    if agent.description.get("family") != task.family:
        trained_on = agent.description.get("map", "an env of your own")
        raise UsageError(f"This policy was trained on {trained_on}, and does not fit {task.name}.")
    if view:
        raise UsageError(f"An exported policy has its own {next(iter(view))}. Leave that out.")
    return agent


class _Policy:
    """A function from a batch of observations to a batch of actions, as an agent.

    One that takes `state` and `episode_start`, as Stable-Baselines3's `predict` does, gets them.
    """

    def __init__(self, function: object) -> None:
        if not callable(function):
            raise UsageError(f"agent must be a name, a class or a function, not {function!r}.")
        self._function = function
        self._is_recurrent, self._state = False, None
        with suppress(ValueError):  # A compiled function may have no signature.
            self._is_recurrent = {"state", "episode_start"} <= signature(function).parameters.keys()

    def act(self, observation: Nested, first: NDArray[np.bool_]) -> NDArray[Any]:
        if self._is_recurrent:
            state = None if first.all() else self._state
            actions, self._state = self._function(observation, state=state, episode_start=first)
            return np.asarray(actions)
        result = self._function(observation)
        return np.asarray(result[0] if isinstance(result, tuple) else result)


class TeamPlayer(NamedTuple):
    """Whoever plays one side of a battle."""

    name: str
    policy: TeamPolicy
    step_mul: int | None = None  # That it was trained with; None if it is no checkpoint.
    communicates: bool = False
    explainer: Explaining | None = None  # If it can tell a recording what it thought.


def team_of_agent(name: str, agent: Agent, step_mul: int | None = None) -> TeamPlayer:
    """Returns the team that an algorithm's agent plays."""

    def policy(team: Team) -> NDArray[Any]:
        return agent.act(team.observation(), team.arrays.reports["steps"] == 0)

    explainer = agent if isinstance(agent, Explaining) else None
    return TeamPlayer(name, policy, step_mul, getattr(agent, "communicates", False), explainer)


def trained_team(
    name: str, checkpoint: Checkpoint, task: TeamTask, view: Values, device: str
) -> TeamPlayer:
    """Returns a checkpoint's team, which fits any task with the same units."""
    player = trained_player(name, checkpoint, task, view, device)
    return team_of_agent(name, player.make_agent(), checkpoint.experiment.env.step_mul)


def named_team(typed: Any, task: TeamTask, seed: int, view: Values, device: str) -> TeamPlayer:
    """Returns the team for a name of ours, an algorithm's agent, or a function of a `TeamStep`."""
    if exported := _exported_agent(typed, task, view):
        if task.interface(EnvOptions(), exported.interface) != exported.interface:
            raise UsageError(f"An exported policy plays one size of team, not {task.name}'s.")
        return team_of_agent("ONNX policy", exported, exported.description["step_mul"])
    if hasattr(typed, "act"):
        pace = None if "step_mul" in view else getattr(typed, "step_mul", None)
        return team_of_agent("policy", typed, pace)
    if callable(typed):
        name = getattr(typed, "__name__", type(typed).__name__)
        return TeamPlayer(name, lambda team: typed(team.last_step()))
    name = choose("agent for a team", typed, _NAMES)
    if name == PRETRAINED:
        return trained_team(name, load_pretrained(task), task, view, device)
    if name == "random":
        random = np.random.default_rng(seed)
        return TeamPlayer(
            "random play", lambda team: random_actions(team.arrays.avail_actions, random)
        )
    types = task.game_map.types
    return TeamPlayer(
        "the script",
        lambda team: focus_fire(
            team.arrays.fighters, team.arrays.avail_actions, types, team.first_target
        ),
    )


def opposing_team(typed: Any, task: TeamTask, seed: int, view: Values, device: str) -> TeamPlayer:
    """Returns the team that plays the enemies: a run's folder, or what `named_team` takes."""
    check_equal_sides(task.game_map)
    if not isinstance(typed, str | Path) or str(typed).strip().casefold() in _NAMES:
        return named_team(typed, task, seed + 1, view, device)
    folder = RunFolder(typed)
    checkpoint = folder.load("best", f"--opponent a run's folder, or {', '.join(_NAMES)}")
    return trained_team(folder.name, checkpoint, task, view, device)


class LoadedAgent(PySC2Agent):
    """Plays in a PySC2 loop through `step`, and in our Gymnasium envs through `predict`."""

    def __init__(self, player: Player, interface: Interface, seed: int, greedy: bool) -> None:
        self._greedy, self._arrays = greedy, interface.arrays
        self._agents = cache(lambda greedy: player.make_agent(seed, greedy))
        agent = in_functions(self._agents(greedy), player.task.game_map, interface)
        super().__init__(agent, interface)
        self.env_options = env_options(interface)  # For `gymnasium.make`.
        if player.checkpoint and player.checkpoint.experiment.task.name not in MINI_GAMES:
            self.env_options["map"] = player.checkpoint.experiment.run.map

    def predict(
        self,
        observation: Observation,
        state: NDArray[np.float32] | None = None,
        episode_start: NDArray[np.bool_] | None = None,
        deterministic: bool = False,
    ) -> tuple[NDArray[Any], NDArray[np.float32] | None]:
        """Returns `(action, state)` for one observation or a batch, as in Stable-Baselines3.

        A recurrent agent goes on from its own last hidden state unless it is given one, and
        without `episode_start` it resets that whenever the game's clock is at 0.
        """
        is_batch = np.ndim(observation["game_loop"]) == 2
        batch = observation if is_batch else stack([observation])
        shapes = {key: array.shape[1:] for key, array in batch.items()}
        if any(shapes.get(key) != shape for key, (shape, _) in self._arrays.items()):
            raise UsageError(
                "This observation is not what the agent reads. "
                "Make the env with gymnasium.make(id, **agent.env_options)."
            )
        agent = self._agents(deterministic or self._greedy)
        first = batch["game_loop"][:, 0] == 0 if episode_start is None else episode_start
        first = np.asarray(first, bool).reshape(-1)
        if state is not None or first.all():
            vars(agent)["hidden_state"] = state
        actions = agent.act(batch, first)
        return actions if is_batch else actions[0], getattr(agent, "hidden_state", None)


class LoadedTeam:
    """Plays `sc2agents.smac.BatchedEnv` through `predict`."""

    def __init__(self, player: Player, interface: TeamInterface) -> None:
        self._agent: Any = player.make_agent()
        self._interface = interface

    def predict(self, step: TeamStep, state: Any = None) -> tuple[NDArray[Any], Any]:
        """Returns `(actions, state)`. Give the state with the next step; None after a reset."""
        if np.shape(step.obs)[1:] != self._interface.arrays["observation"][0]:
            raise UsageError("This step is not of the team's map with SMAC's default arguments.")
        blank = np.full((*step.obs.shape[:2], RECENT_ACTIONS), -1, np.int32)
        first, recent, self._agent.hidden_state = state or (np.ones(len(blank), bool), blank, None)
        recent = np.where(first[:, None, None], blank, recent)
        seen = dict(zip(OWN_KEYS, (step.obs, step.avail_actions, recent), strict=True))
        actions = self._agent.act(seen, first)
        recent = np.concatenate([actions[..., None], recent[..., :-1]], axis=2)
        return actions, (step.terminated | step.truncated, recent, self._agent.hidden_state)


def load_agent(
    run_dir: str | Path,
    *,
    checkpoint: str = "best",
    greedy: bool = False,
    seed: int = 0,
    map: str | Path | None = None,
) -> Any:
    """Returns an agent for a PySC2 loop or our Gymnasium envs. `checkpoint` is "best" or "latest".

    With a `map`, `run_dir` is instead "pretrained", "scripted" or "random". A trained team
    plays `sc2agents.smac.BatchedEnv`.
    """
    if map is None:
        player = trained_player(str(run_dir), RunFolder(run_dir).load(checkpoint))
    else:
        name, task = choose("agent", str(run_dir), _NAMES), load_map_task(map)
        if checkpoint != "best":
            raise UsageError("checkpoint has an effect only with a run's folder. Leave it out.")
        if name == PRETRAINED:
            player = trained_player(name, load_pretrained(task), task)
        elif isinstance(task, TeamTask):
            raise UsageError(
                f"Only a trained team can be loaded. Score the {name} one with evaluate."
            )
        elif greedy:
            raise UsageError(f"greedy has no effect on the {name} agent. Leave it out.")
        else:
            player = named_player(name, task, {})
    if isinstance(player.interface, TeamInterface):
        return LoadedTeam(player, player.interface)
    if not isinstance(player.interface, Interface):
        raise UsageError(f"{run_dir} learned a Gymnasium env, not a map. Use evaluate.")
    return LoadedAgent(player, player.interface, check_range("seed", seed, 0, MAX_SEED), greedy)
