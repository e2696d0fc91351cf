"""Shows and records the episodes that one env plays."""

import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps

from sc2agents.envs.teams.battles import Battles, SimulatedBattles
from sc2agents.envs.teams.options import TeamOptions
from sc2agents.envs.teams.team import Team
from sc2agents.errors import UsageError
from sc2agents.evaluation.recordings import new_series
from sc2agents.evaluation.taping import Battle, save_battle
from sc2agents.shell import command_line
from sc2agents.spec.view import Moment
from sc2agents.viewing.live import LiveView
from sc2agents.viewing.painter import Painter

_USUAL_WINDOW, _USUAL_WIDTH = (1920, 1200), 720  # SMAC's default is too large to paint quickly.
_MOST_STEPS = 2**19 // 8  # As many as the real game's longest replay holds.


class _Step(NamedTuple):
    orders: tuple[tuple[int, ...], ...]  # [team, agent].
    options: TeamOptions
    episode_limit: int
    reward: float


@dataclass
class _Episode:
    start: list[bytes]  # `_memory_of` the battle, compressed.
    steps: list[_Step] = field(default_factory=list)
    saved_steps: int = 0


class Spectator:
    """A simulated episode is played again from its start, so that recording costs a step little."""

    def __init__(self, battles: Battles, window_size: tuple[int, int]) -> None:
        self._battles, self._window_size = battles, window_size
        self._width = _USUAL_WIDTH if window_size == _USUAL_WINDOW else window_size[0]
        self._episode: _Episode | None = None
        self._unsaved: deque[_Episode] = deque()  # Those before it.
        self._unsaved_steps = 0
        self._window: LiveView | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy has no window, and leaves the earlier episodes to the original."""
        return vars(self) | {"_window": None, "_unsaved": deque(), "_unsaved_steps": 0}

    def begin_episode(self) -> None:
        """Starts keeping a new episode."""
        if (last := self._episode) and len(last.steps) > last.saved_steps:
            self._unsaved.append(last)
            self._unsaved_steps += len(last.steps)
        while self._unsaved_steps > _MOST_STEPS:
            self._unsaved_steps -= len(self._unsaved.popleft().steps)
        memory = _memory_of(self._battles)
        self._episode = _Episode([zlib.compress(array.tobytes(), 1) for array in memory])

    def note_step(self, reward: float) -> None:
        """Keeps the step that was just played."""
        orders = tuple(tuple(team.arrays.orders[0].tolist()) for team in self._battles.teams)
        team = self._battles.teams[0]
        self._current().steps.append(_Step(orders, team.options, team.episode_limit, reward))

    def _current(self) -> _Episode:
        if self._episode is None:
            raise UsageError("There is nothing to show yet. Call reset() first.")
        return self._episode

    def render(self, mode: str) -> NDArray[np.uint8] | None:
        battles, steps = self._battles, self._current().steps
        score = sum(step.reward for step in steps)
        moment = battles.moment(score, steps[-1].orders[0] if steps else ())
        about = battles.interface, battles.scenario.name, battles.game, self._width
        if mode == "rgb_array":
            picture = Painter(*about).paint(moment)
            if self._window_size != _USUAL_WINDOW:
                picture = ImageOps.pad(picture, self._window_size)
            return np.array(picture)
        self._window = self._window or LiveView(*about)
        self._window.show([moment])
        return None

    def save_replay(self, folder: str, prefix: str) -> Path:
        """Saves the episodes since the last save, and returns the last file's path."""
        battles, current = self._battles, self._current()
        prefix = prefix or battles.scenario.name
        if not isinstance(battles, SimulatedBattles):
            return battles.save_replay(folder or "", prefix)
        episodes = (
            [*self._unsaved, current] if current.steps or not self._unsaved else self._unsaved
        )
        paths, folder = [], folder or "replays"
        for episode, place in zip(episodes, new_series(), strict=False):
            battle = Battle(list(self._replay(episode)))
            paths.append(save_battle(battles, battle, "SMAC's class", folder, prefix, place).path)
        self._unsaved, self._unsaved_steps, current.saved_steps = deque(), 0, len(current.steps)
        watch = command_line("watch", paths[-1])
        print(f"Episodes recorded: {len(paths)}. To watch them: {watch}")
        return paths[-1]

    def _replay(self, episode: _Episode) -> Iterator[Moment]:
        played, score = self._battles, 0.0
        again = SimulatedBattles(played.scenario, played.options, 1, len(played.teams))
        for array, start in zip(_memory_of(again), episode.start, strict=True):
            array[:] = np.frombuffer(zlib.decompress(start), array.dtype).reshape(array.shape)
        for team, original in zip(again.teams, played.teams, strict=True):
            for name in ("walkable", "heights"):
                getattr(team.arrays, name)[:] = getattr(original.arrays, name)
            team.configure(played.options, original.episode_limit)
            _copy_overridden_ranges(original, team)
        for step in episode.steps:
            # Only these two options bear on the battle. The others would reshape the observations.
            then = step.options
            options = replace(played.options, step_mul=then.step_mul, move_amount=then.move_amount)
            yield again.moment(score, step.orders[0])
            for team, orders in zip(again.teams, step.orders, strict=True):
                if (team.options, team.episode_limit) != (options, step.episode_limit):
                    team.configure(options, step.episode_limit)
                team.arrays.actions[0] = team.arrays.orders[0] = orders
            again.step()
            score += step.reward
        yield again.moment(score)

    def close(self) -> None:
        if self._window:
            self._window.close()
            self._window = None


def _copy_overridden_ranges(original: Team, copy: Team) -> None:
    """The others follow from the agents' types, which may differ between episodes."""
    theirs, own = (team.arrays.fighters[0, : team.n_agents] for team in (original, copy))
    for name in ("sight_range", "shooting_range"):
        is_overridden = theirs[name] != original.arrays.templates[name][0, theirs["kind"]]
        own[name][is_overridden] = theirs[name][is_overridden]
    copy.observe_again()


def _memory_of(battles: Battles) -> list[NDArray[Any]]:
    """All that an episode's course depends on, but for its orders and options."""
    if not isinstance(battles, SimulatedBattles):
        return []
    tables = [
        (team.arrays.fighters, team.arrays.reports, team.arrays.enemy_masks)
        for team in battles.teams
    ]
    return [battles.games.changing, *(table for team in tables for table in team)]
