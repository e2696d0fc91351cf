"""The simulated mini-games and scenarios as Gymnasium envs, single and vector."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray
from pysc2.lib.features import PlayerRelative

from sc2agents.envs.interfaces import known_options, make_interface
from sc2agents.envs.orders.commander import open_simulator
from sc2agents.envs.sim import GameStates, SimVecEnv
from sc2agents.envs.vector import MAX_ENVS
from sc2agents.errors import UsageError, check_range, choose
from sc2agents.sim import SIMULATOR
from sc2agents.sim.batch import Games
from sc2agents.sim.scenarios import load_scenario
from sc2agents.sim.state import LOOPS_PER_SECOND
from sc2agents.spec.actions import Actions
from sc2agents.spec.batches import take
from sc2agents.spec.coordinates import Size
from sc2agents.spec.interface import Interface, Observation
from sc2agents.threads import MAX_THREADS

_RENDER_MODES = ["rgb_array"]
_OPTIONS = ("map", "render_mode", "vary_rules", "max_episode_steps")
_VECTOR_OPTIONS = ("num_envs", "threads", "autoreset_mode")
_MAX_SEED = 2**64 - 1


class Snapshot(NamedTuple):
    """Games in mid-episode, with their random streams. Its fields are not public."""

    scenario: str
    interface: Interface
    states: GameStates


class _Simulated:
    """What the two envs share."""

    game = SIMULATOR
    metadata: dict[str, Any]
    np_random: Any
    _opened: SimVecEnv | None = None  # Not before it is needed: it may have to compile.

    def _configure(
        self,
        map: str | Path,
        render_mode: str | None,
        vary_rules: bool,
        options: dict[str, Any],
        count: int = 1,
        threads: int = 1,
    ) -> None:
        if not map:
            raise UsageError('Name the scenario\'s file, as in map="maps/maze.toml".')
        if vary_rules not in (False, True):
            raise UsageError(f"vary_rules must be True or False, not {vary_rules!r}.")
        self.scenario = load_scenario(map)
        self.interface = make_interface(self.scenario, **options)
        self.render_mode = render_mode and choose("render_mode", render_mode, _RENDER_MODES)
        self.metadata = self.metadata | {"render_fps": LOOPS_PER_SECOND / self.interface.step_mul}
        self._count, self._threads = count, threads
        self._vary_rules = vary_rules

    def _open(self) -> SimVecEnv:
        if self._opened is None:
            seeds = self.np_random.integers(2**32, size=self._count).tolist()
            self._opened = open_simulator(
                self.scenario, self.interface, seeds, self._threads, vary_rules=self._vary_rules
            )
        return self._opened

    @property
    def _games(self) -> SimVecEnv:
        if self._opened is None:
            raise ResetNeeded("Call reset() first.")
        return self._opened

    def _begin(self, seeds: Sequence[int | None], chosen: NDArray[np.bool_]) -> Observation:
        games = self._open()
        for row in np.flatnonzero(chosen).tolist():
            if (seed := seeds[row]) is not None:
                games.reseed(row, seed)
        games.begin(chosen)
        return games.observe()

    def snapshot(self) -> Snapshot:
        """Returns a copy of the envs' state, for `restore`. It leaves out any wrapper's."""
        return Snapshot(self.scenario.text, self.interface, self._games.copy_states())

    def _restore(self, snapshot: Snapshot) -> Observation:
        if not isinstance(snapshot, Snapshot):
            raise UsageError(
                f"restore takes what snapshot() gave, not a {type(snapshot).__name__}."
            )
        scenario, interface, states = snapshot
        if (scenario, interface) != (self.scenario.text, self.interface):
            raise UsageError("This snapshot is of another map or other options. Use the same.")
        if len(states.seeds) not in (1, self._count):
            raise UsageError(
                f"This snapshot holds {len(states.seeds)} envs, and this one has {self._count}. "
                "Restore as many as it has, or one for all."
            )
        self._open().load_states(states)
        return self._games.observe()

    def close(self, **_: Any) -> None:
        if self._opened is not None:
            self._opened.close()
            self._opened = None


class MiniGameEnv(_Simulated, gymnasium.Env[Observation, Actions]):
    """A mini-game or scenario as a Gymnasium env. `options` are `make_interface`'s."""

    metadata = {"render_modes": _RENDER_MODES}  # noqa: RUF012 - Gymnasium reads it off the class.

    def __init__(
        self,
        map: str | Path,
        render_mode: str | None = None,
        vary_rules: bool = False,
        **options: Any,
    ) -> None:
        self._configure(map, render_mode, vary_rules, known_options(options, *_OPTIONS))
        self.observation_space = self.interface.observation_space()
        self.action_space = self.interface.action_space()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if options:
            raise UsageError(f"reset takes no options, so leave out {list(options)}.")
        seed = _checked_seed(seed)
        super().reset(seed=seed)
        return take(self._begin([seed], np.ones(1, bool)), 0), {"game": SIMULATOR}

    def step(self, action: Actions) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        games = self._games
        games.step_async([action])
        observation, reward = games.play()
        info = {"map_score": float(games.games.scores[0])} | take(games.order_info(), 0)
        return take(observation, 0), float(reward[0]), bool(games.games.over[0]), False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Which values each column of an action may take, end to end, as MaskablePPO reads it."""
        return np.asarray(self._games.action_masks()[0])

    def restore(self, snapshot: Snapshot) -> Observation:
        """Goes back to a snapshot, which can be used again. Returns its observation."""
        observation: Observation = take(self._restore(snapshot), 0)
        return observation

    def render(self) -> Any:
        return draw_games(self._games.games)[0] if self.render_mode else None


class MiniGameVectorEnv(_Simulated, VectorEnv[Observation, Actions, NDArray[Any]]):
    """Many of those, stepped in one compiled call. By default an env resets in its last step.

    It has the autoreset modes itself: Gymnasium's vector envs step one env at a time, which for 64
    of DefeatRoaches takes 15 times as long.
    """

    metadata = {"render_modes": _RENDER_MODES, "autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(
        self,
        map: str | Path,
        num_envs: int = 1,
        threads: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        max_episode_steps: int | None = None,
        vary_rules: bool = False,
        **options: Any,
    ) -> None:
        num_envs = check_range("num_envs", num_envs, 1, MAX_ENVS)
        threads = check_range("threads", threads, 1, MAX_THREADS)
        if max_episode_steps is not None:
            max_episode_steps = check_range("max_episode_steps", max_episode_steps, 1, 10**9)
        options = known_options(options, *_OPTIONS, *_VECTOR_OPTIONS)
        self._configure(map, render_mode, vary_rules, options, num_envs, threads)
        self.num_envs, self._step_limit = num_envs, max_episode_steps or np.inf
        self.autoreset_mode = self.metadata["autoreset_mode"] = _named_mode(autoreset_mode)
        self.single_observation_space = self.interface.observation_space()
        self.single_action_space = self.interface.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self,
        *,
        seed: int | Iterable[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observation, dict[str, Any]]:
        """Game i gets `seed` + i, or its own of a list. `options` may hold a `reset_mask`."""
        options = dict(options or {})
        chosen = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if options:
            raise UsageError(f"reset takes only the option reset_mask, not {list(options)}.")
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
            raise UsageError(f"reset_mask must hold {self.num_envs} booleans, one for each env.")
        if self._opened is None and not chosen.all():
            raise ResetNeeded("The first reset must be of all envs. Leave out reset_mask.")
        seeds = self._seeds_from(seed)
        super().reset(seed=seeds[0])
        self.closed = False
        return self._begin(seeds, chosen), {}

    def _seeds_from(self, seed: int | Iterable[int | None] | None) -> list[int | None]:
        if isinstance(seed, Iterable) and not isinstance(seed, str):
            seeds = list(map(_checked_seed, seed))
            if len(seeds) != self.num_envs:
                raise UsageError(f"Give one seed, or a list of {self.num_envs}, not {len(seeds)}.")
            return seeds
        first = _checked_seed(seed)
        return [None if first is None else first + row for row in range(self.num_envs)]

    def step(
        self, actions: Actions
    ) -> tuple[Observation, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        games, waiting = self._games, np.logical_or(*self._endings())
        games.step_async(actions)
        observation, reward = self._play_and_reset(waiting) if waiting.any() else games.play()
        terminated, truncated = self._endings()
        scores, done = games.games.scores.copy(), terminated | truncated
        info = games.order_info()
        info |= {f"_{key}": ~waiting for key in info}
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            info |= {"map_score": scores, "_map_score": ~waiting}
        elif done.any():
            final = games.restart(done, observation)
            for row in np.flatnonzero(done).tolist():
                last = {
                    "final_obs": take(final, row),
                    "final_info": {"map_score": float(scores[row])},
                }
                info = self._add_info(info, last, row)
        return observation, reward, terminated, truncated, info

    def _endings(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        return self._games.games.over, self._games.lengths >= self._step_limit

    def _play_and_reset(self, ended: NDArray[np.bool_]) -> tuple[Observation, NDArray[np.float32]]:
        """The games that had `ended` begin their next episode in place of taking the step."""
        if self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(
                f"Env {ended.argmax()} is done. Call reset(options={{'reset_mask': done}}) first."
            )
        games = self._games
        untouched = games.copy_states(ended)
        observation, reward = games.play()
        games.load_states(untouched, ended)
        games.begin(ended)
        reward[ended] = 0
        return games.observe(observation, ended), reward

    def action_masks(self) -> NDArray[np.bool_]:
        """A row for each game: which values each column of its action may take, end to end."""
        return self._games.action_masks()

    def restore(self, snapshot: Snapshot) -> Observation:
        """Goes back to a snapshot, and returns its observations. A single game's fills all rows."""
        return self._restore(snapshot)

    def render(self) -> Any:
        return tuple(draw_games(self._games.games)) if self.render_mode else None

    def close(self, **_: Any) -> None:
        super().close()
        self.closed = True


def _named_mode(typed: AutoresetMode | str) -> AutoresetMode:
    if isinstance(typed, AutoresetMode):
        return typed
    values = [mode.value for mode in AutoresetMode]
    return AutoresetMode(choose("autoreset_mode", re.sub("[-_]", "", str(typed)), values))


def _checked_seed(seed: Any) -> int | None:
    return None if seed is None else check_range("seed", seed, 0, _MAX_SEED - MAX_ENVS)


# Rendering.


_PICTURE_SIZE = Size(256, 256)
_LAYERS = ("visibility_map", "player_relative", "selected", "unit_hit_points_ratio", "unit_type")
_GROUND = np.array([(8, 8, 12), (28, 30, 36), (52, 56, 64)])  # Unexplored, explored, visible.
_SIDES = np.array([(0, 0, 0), (70, 130, 255), (70, 130, 255), (90, 220, 220), (235, 70, 60)])
_SELECTED = (90, 235, 110)


def draw_games(games: Games) -> NDArray[np.uint8]:
    """Returns a picture of each screen, [env, row, column, RGB].

    Wounded units are darker, and outlines part the unit types.
    """
    view = replace(
        games.interface, screen_size=_PICTURE_SIZE, screen_layers=_LAYERS, minimap_layers=()
    )
    sight, side, selected, health, unit_type = games.look_through(view)["screen"].swapaxes(0, 1)
    colour = np.where(selected[..., None], _SELECTED, _SIDES[side])
    edge = (unit_type != np.roll(unit_type, 1, 1)) | (unit_type != np.roll(unit_type, 1, 2))
    brightness = (0.4 + 0.6 * health / 255) * np.where(edge, 0.6, 1.0)
    is_unit = side[..., None] != PlayerRelative.NONE
    return np.asarray(np.where(is_unit, colour * brightness[..., None], _GROUND[sight]), np.uint8)
