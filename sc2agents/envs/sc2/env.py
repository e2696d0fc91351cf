"""Envs behind PySC2's own `SC2Env`: on the real game, or on the simulator's protocol server."""

import pkgutil
import random
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from pysc2.env.environment import TimeStep
from pysc2.lib import features
from pysc2.lib.actions import FunctionCall

from sc2agents.envs.sc2.installation import GAME_TIMEOUT, allow_unparsed_flags
from sc2agents.envs.sc2.maps import GameMap, RealMap, needs_new_games, pysc2_map
from sc2agents.envs.vector import Outcome, Step, VecEnv, batch_step
from sc2agents.envs.views import on_ground_of, view_of_observation
from sc2agents.errors import UsageError
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.state import LOOPS_PER_SECOND
from sc2agents.spec.actions import FUNCTIONS, Actions
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Nested, stack
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.observations import from_pysc2, interface_format
from sc2agents.spec.seeds import episode_seed
from sc2agents.spec.view import Area, View

if TYPE_CHECKING:
    from sc2agents.envs.sc2.process import GuardedEnv

GymStep = tuple[Observation, float, bool, bool, dict[str, Any]]


def _players(game_map: GameMap) -> list[Any]:
    from pysc2.env import sc2_env  # It loads pygame.

    if not isinstance(game_map, RealMap):
        return [sc2_env.Agent(sc2_env.Race.terran)]
    agent = sc2_env.Agent(sc2_env.Race[game_map.race])
    if game_map.opponent in ("", "self"):
        return [agent] * (2 if game_map.opponent else 1)
    return [
        agent,
        sc2_env.Bot(sc2_env.Race[game_map.opponent], sc2_env.Difficulty[game_map.difficulty]),
    ]


def launch(
    game_map: GameMap,
    agent_format: features.AgentInterfaceFormat,
    step_mul: int,
    seed: int | None,
    timeout: float = GAME_TIMEOUT,
    backend: str = "sc2",
) -> "GuardedEnv":
    """Returns a `GuardedEnv`.

    With "sc2" PySC2 launches the game that it finds, and with "sim" the protocol server.
    """
    from sc2agents.envs.sc2.process import GuardedEnv, launching_the_simulator

    allow_unparsed_flags()
    is_real = isinstance(game_map, RealMap)
    with launching_the_simulator(backend == "sim"):
        return GuardedEnv(
            timeout,
            map_name=[pysc2_map(game_map)],
            players=_players(game_map),
            agent_interface_format=agent_format,
            step_mul=step_mul,
            random_seed=seed,
            game_steps_per_episode=game_map.time_limit * LOOPS_PER_SECOND if is_real else None,
        )


class Seat:
    """One agent's side of a game: turns PySC2's time steps and calls into our arrays, and back."""

    def __init__(self, game_map: GameMap, interface: Interface) -> None:
        self._interface = interface
        self._scores_a_win = isinstance(game_map, RealMap) and bool(game_map.opponent)

    def read(self, step: TimeStep) -> Observation:
        """Returns the observation of a `TimeStep`, and notes its score and available functions."""
        observation = from_pysc2(step.observation, self._interface)
        self.timestep, self._available = step, observation["available"].copy()
        own_score = int(step.observation["score_cumulative"][0])
        self.score = int(step.reward) if self._scores_a_win else own_score
        return observation

    def call(self, action: Actions) -> FunctionCall:
        """Returns the `FunctionCall` of an action, or a no-op if that is not available."""
        layout = self._interface.actions
        action = layout.checked([action], 1)[0]
        return layout.to_function_call(action) if self._available[action[0]] else FUNCTIONS.no_op()

    def outcome(self, step: TimeStep) -> GymStep:
        """Returns a `TimeStep` as a Gymnasium step."""
        # PySC2 marks a true ending with a discount of 0, and its own step limit without one.
        ended, observation = step.last() and step.discount == 0, self.read(step)
        cut = step.last() and not ended
        return observation, float(step.reward), ended, cut, {"map_score": self.score}


class PySC2Env(gymnasium.Env[Observation, Actions]):
    """One game through PySC2, as a Gymnasium env. If `watched`, each info has its `view`.

    A function that is not available is a no-op. Episodes are independent of each other.
    """

    _backend = "sc2"

    def __init__(
        self,
        game_map: GameMap,
        interface: Interface,
        timeout: float = GAME_TIMEOUT,
        watched: bool = False,
    ) -> None:
        self._map, self.interface = game_map, interface
        self._timeout, self._is_watched = timeout, watched
        self.observation_space = interface.observation_space()
        self.action_space = interface.action_space()
        self._seat = Seat(game_map, interface)
        self.sc2_env: Any = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self.sc2_env is None:
            self._seed = int(self.np_random.integers(2**32)) if seed is None else seed
            self._episode = 0
        if self.sc2_env is None:
            self._launch(self._seed)
        elif not self._episode or needs_new_games(self._map):
            self.sc2_env.begin_afresh(episode_seed(self._seed, self._episode))
        self._episode += 1
        return self._seat.read(self.sc2_env.reset()[0]), {"game": self.game}

    def _launch(self, seed: int) -> None:
        interface, timeout = self.interface, self._timeout
        self.sc2_env = launch(
            self._map, interface_format(interface), interface.step_mul, seed, timeout, self._backend
        )
        self.game = str(self.sc2_env.version)

    def step(self, action: Actions) -> GymStep:
        return self._play(self._seat.call(action))

    def _play(self, call: FunctionCall) -> GymStep:
        outcome = self._seat.outcome(self.sc2_env.step([call])[0])
        if self._is_watched:
            outcome[-1]["view"] = self.view()
        return outcome

    def view(self) -> View:
        """Returns what a spectator sees now."""
        view = view_of_observation(self.sc2_env.raw_observation, self._seat.score, self._area())
        return view if isinstance(self._map, RealMap) else on_ground_of(self._map, view)

    @property
    def result(self) -> int:
        """The protocol's `Result` of the episode, or 0 if the game has given none."""
        return int(self.sc2_env.raw_result)

    def _area(self) -> Area:
        if not isinstance(self._map, RealMap):  # Its script shrinks the area that the game reports.
            return self._map.playable
        area = self.sc2_env.game_info[0].start_raw.playable_area
        return area.p0.x, area.p1.x, area.p0.y, area.p1.y

    def close(self) -> None:
        if self.sc2_env is not None:
            self.sc2_env.close()
            self.sc2_env = None


def pysc2_env(
    game_map: GameMap, interface: Interface, timeout: float = GAME_TIMEOUT, watched: bool = False
) -> gymnasium.Env[Observation, Actions]:
    """Returns one env through PySC2, which takes orders if the interface has them."""
    env = PySC2Env(game_map, interface.in_functions, timeout, watched)
    if not interface.orders:
        return env
    from sc2agents.envs.orders.commander import OrdersWrapper  # It loads Numba.

    assert isinstance(game_map, Scenario)
    return OrdersWrapper(env, game_map, interface)


def in_functions(agent: Agent, game_map: GameMap | None, interface: Interface) -> Agent:
    """Returns `agent` as one that plays a single env in functions, even if it gives orders."""
    if not interface.orders:
        return agent
    from sc2agents.envs.orders.commander import ObeyingAgent  # It loads Numba.

    assert isinstance(game_map, Scenario)
    return ObeyingAgent(agent, game_map, interface)


def import_agent_class(path: str) -> type:
    """Returns the class of an ordinary PySC2 agent from its `module.Class`."""
    try:
        agent_class = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(
            f"Cannot import the agent {path!r}: {error}. Name a class as in "
            "pysc2.agents.scripted_agent.MoveToBeacon."
        ) from None
    if not (
        isinstance(agent_class, type)
        and all(hasattr(agent_class, name) for name in ("setup", "reset", "step"))
    ):
        raise UsageError(
            f"{path} is not a PySC2 agent: a class with setup, reset and step methods."
        )
    return agent_class


class AgentEnv(PySC2Env):
    """A game that an ordinary PySC2 agent plays by itself. It ignores the actions that it is given.

    A step's info has the agent's action as `played`, or else the name of its `foreign_function`, if
    the interface lacks that. With the backend "sim", it plays on the protocol server.
    """

    def __init__(
        self,
        agent_path: str,
        game_map: GameMap,
        interface: Interface,
        backend: str,
        timeout: float = GAME_TIMEOUT,
        watched: bool = False,
    ) -> None:
        super().__init__(game_map, interface, timeout, watched)
        self._agent_class, self._backend = import_agent_class(agent_path), backend

    def _launch(self, seed: int) -> None:
        super()._launch(seed)
        # PySC2's agents, and most others, draw from the global generators.
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        self._agent = self._agent_class()
        self._agent.setup(self.sc2_env.observation_spec()[0], self.sc2_env.action_spec()[0])

    def reset(self, **arguments: Any) -> tuple[Observation, dict[str, Any]]:
        first = super().reset(**arguments)
        self._agent.reset()
        return first

    def step(self, action: Actions) -> GymStep:
        call = self._agent.step(self._seat.timestep)
        outcome = self._play(call)
        if int(call.function) in self.interface.functions:
            outcome[-1]["played"] = self.interface.actions.from_function_call(call)
        else:
            outcome[-1]["foreign_function"] = FUNCTIONS[call.function].name
        if self._seat.timestep.last():  # As in PySC2's run loop, the agent sees the last step too.
            self._agent.step(self._seat.timestep)
        return outcome


SIDES = 2


class SelfPlayVecEnv(VecEnv):
    """One melee game with the learner on both sides, as two envs."""

    num_envs = SIDES

    def __init__(
        self, game_map: RealMap, interface: Interface, seeds: Sequence[int], timeout: float
    ) -> None:
        self.interface = interface
        self.observation_space = interface.observation_space()
        self.action_space = interface.action_space()
        self._seats = [Seat(game_map, interface) for _ in range(SIDES)]
        self._random = np.random.default_rng(seeds)
        agent_format = interface_format(interface)
        self._env = launch(game_map, agent_format, interface.step_mul, seeds[0], timeout)
        self.game = self._env.version

    def reset(self) -> Nested:
        self._env.begin_afresh(int(self._random.integers(2**32)))
        self._length = 0
        return stack(list(map(Seat.read, self._seats, self._env.reset())))

    def step_async(self, actions: Any) -> None:
        self._calls = list(map(Seat.call, self._seats, actions))

    def step_wait(self) -> Step:
        self._length += 1
        sides = list(map(Seat.outcome, self._seats, self._env.step(self._calls)))
        outcomes = [
            Outcome(reward, ended, cut, info["map_score"], self._length, observation, info)
            for observation, reward, ended, cut, info in sides
        ]
        over = outcomes[0].terminated or outcomes[0].truncated
        return batch_step(self.reset() if over else stack([side[0] for side in sides]), outcomes)

    def close(self) -> None:
        self._env.close()
