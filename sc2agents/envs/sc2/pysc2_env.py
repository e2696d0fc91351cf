"""One game behind PySC2's own `SC2Env`: the real one, or the simulator's protocol server."""

from typing import Any

import gymnasium
from pysc2.lib import features

from sc2agents.envs.conditions import GAME_TIMEOUT, PLAIN, Conditions
from sc2agents.envs.sc2.installation import allow_unparsed_flags
from sc2agents.envs.sc2.real_maps import GameMap, RealMap, needs_new_games, pysc2_map
from sc2agents.envs.views import on_ground_of, view_of_observation
from sc2agents.sim.state import LOOPS_PER_SECOND
from sc2agents.spec.actions import FUNCTIONS, Actions
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.seeds import episode_seed
from sc2agents.spec.timesteps import from_pysc2, interface_format
from sc2agents.spec.view import Area, View

GymStep = tuple[Observation, float, bool, bool, dict[str, Any]]


def _players(game_map: GameMap) -> list[Any]:
    from pysc2.env.sc2_env import Agent, Bot, Difficulty, Race

    if not isinstance(game_map, RealMap):
        return [Agent(Race.terran)]
    agent = Agent(Race[game_map.race])
    if game_map.opponent in ("", "self"):
        return [agent] * (2 if game_map.opponent else 1)
    return [agent, Bot(Race[game_map.opponent], Difficulty[game_map.difficulty])]


def launch(
    game_map: GameMap,
    agent_format: features.AgentInterfaceFormat,
    step_mul: int,
    seed: int | None,
    timeout: float = GAME_TIMEOUT,
    backend: str = "sc2",
) -> Any:
    """With "sc2" PySC2 launches the game that it finds, and with "sim" the protocol server."""
    from sc2agents.envs.sc2.game_process import GuardedEnv
    from sc2agents.envs.sc2.protocol_server import launching_the_simulator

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
    """One agent's side of a game: PySC2's time steps and calls, in the contract's terms."""

    def __init__(self, game_map: GameMap, interface: Interface) -> None:
        self._interface = interface
        self._scores_a_win = isinstance(game_map, RealMap) and bool(game_map.opponent)

    def read(self, step: Any) -> Observation:
        observation = from_pysc2(step.observation, self._interface)
        self.timestep, self._available = step, observation["available"].copy()
        own_score = int(step.observation["score_cumulative"][0])
        self.score = int(step.reward) if self._scores_a_win else own_score
        return observation

    def call(self, action: Actions) -> Any:
        layout = self._interface.actions
        action = layout.checked([action], 1)[0]
        return layout.to_function_call(action) if self._available[action[0]] else FUNCTIONS.no_op()

    def outcome(self, step: Any) -> GymStep:
        # PySC2 marks a true ending with a discount of 0, and its own step limit without one.
        ended, observation = step.last() and step.discount == 0, self.read(step)
        cut = step.last() and not ended
        return observation, float(step.reward), ended, cut, {"map_score": self.score}


class PySC2Env(gymnasium.Env[Observation, Actions]):
    """A function that is not available is a no-op. Episodes are independent of each other."""

    _backend = "sc2"

    def __init__(
        self, game_map: GameMap, interface: Interface, conditions: Conditions = PLAIN
    ) -> None:
        self._map, self.interface, self._conditions = game_map, interface, conditions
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
        interface, timeout = self.interface, self._conditions.timeout
        self.sc2_env = launch(
            self._map, interface_format(interface), interface.step_mul, seed, timeout, self._backend
        )
        self.game = str(self.sc2_env.version)

    def step(self, action: Actions) -> GymStep:
        return self._play(self._seat.call(action))

    def _play(self, call: Any) -> GymStep:
        outcome = self._seat.outcome(self.sc2_env.step([call])[0])
        if self._conditions.watched:
            outcome[-1]["view"] = self.view()
        return outcome

    def view(self) -> View:
        view = view_of_observation(self.sc2_env.raw_observation, self._seat.score, self._area())
        return view if isinstance(self._map, RealMap) else on_ground_of(self._map, view)

    def _area(self) -> Area:
        if not isinstance(self._map, RealMap):  # Its script shrinks the area that the game reports.
            return self._map.playable
        area = self.sc2_env.game_info[0].start_raw.playable_area
        return area.p0.x, area.p1.x, area.p0.y, area.p1.y

    def close(self) -> None:
        if self.sc2_env is not None:
            self.sc2_env.close()
            self.sc2_env = None
