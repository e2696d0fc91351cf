"""SMAC's `StarCraft2Env`."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict, fields
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from sc2agents.envs.teams.battles import SimulatedBattles, open_battles
from sc2agents.envs.teams.options import SETTINGS, TeamOptions, checked_flag, team_options
from sc2agents.errors import GameError, UsageError, check_range, choose, warn
from sc2agents.sim.enums import Outcome
from sc2agents.sim.scenarios import load_team_scenario
from sc2agents.sim.scenarios.reading import shown
from sc2agents.sim.teams import playing
from sc2agents.smac.getters import TeamView, Units, is_overridden
from sc2agents.smac.heuristic import Heuristic
from sc2agents.smac.spectator import Spectator
from sc2agents.spec.seeds import MAX_SEED

_DIFFICULTIES = (*"123456789", "A")  # The protocol numbers them from 1.
_SIMULATED_VERSIONS = ("latest", "4.10", "4.10.0")
_SETTING_ALIASES = {"_step_mul": "step_mul", "_move_amount": "move_amount"}  # SMAC's names.
_FIXED = frozenset({
    "map_name", "difficulty", "game_version", "debug", "window_size", "n_agents", "n_enemies",
    "n_actions", "shield_bits_ally", "shield_bits_enemy", "unit_type_bits", "map_x", "map_y",
    "max_distance_x", "max_distance_y", "n_actions_no_attack", "n_actions_move", "n_obs_pathing",
    "n_obs_height", "n_fov_actions", "capability_config", "map_type",
})  # fmt: skip
# Arguments in SMACv2's configs that are taken only at the value at which they do nothing.
_IDLE_ARGUMENTS = {
    "kill_unit_step_mul": (2, "it serves only the capability health"),
    "cheap_talk": (False, "it belongs to a fork of SMACv2"),
}
# Methods of SMAC's whose work compiled code does here, each with those that call it in SMAC.
_NEVER_CALLED = {
    "can_move": ("get_avail_agent_actions",),
    "check_bounds": ("get_avail_agent_actions", "get_obs_agent"),
    "get_surrounding_points": ("get_obs_agent",),
    "get_surrounding_pathing": ("get_obs_agent",),
    "get_surrounding_height": ("get_obs_agent",),
    "get_unit_type_id": ("get_obs_agent", "get_state_dict", "get_state"),
    "unit_max_shield": ("get_obs_agent", "get_state_dict", "get_state"),
    "unit_max_cooldown": ("get_state_dict", "get_state", "get_obs_agent"),
    "get_agent_action": ("step",),
    "get_agent_action_heuristic": ("step",),
    "update_units": ("step",),
    "only_medivac_left": ("step",),
    "init_units": ("reset",),
}


class StarCraft2Env(TeamView):
    """SMAC's class, with its arguments, methods and values. `backend="sc2"` plays the real game.

    `map_name` may also be one of SMACv2's scenarios or a scenario file, and SMACv2's arguments may
    follow SMAC's. With `both_sides`, `step` also takes the enemy team's actions, and `opponent`
    has that team's `get_obs`, `get_state`, `reward` and the rest.

    As in SMAC, a subclass may override `reward_battle`, `unit_sight_range`, `unit_shoot_range` or
    any getter, and `episode_limit`, `max_reward` and the `reward_`, `obs_` and `state_` attributes
    may be set at any time.
    """

    _never_called: ClassVar[dict[str, tuple[str, ...]]] = _NEVER_CALLED
    _fighters_before: bytes
    _units_before: Units

    def __init_subclass__(cls) -> None:
        theirs = takewhile(lambda base: "_never_called" not in vars(base), cls.__mro__)
        own = {name for base in theirs for name in vars(base)}
        for helper, callers in cls._never_called.items():
            if helper in own and own.isdisjoint(callers):
                raise UsageError(
                    f"Compiled code does the work of {helper} here, so yours would never be "
                    f"called. Override {callers[0]}, and make your change there."
                )

    def __init__(
        self,
        map_name: str | Path = "8m",
        step_mul: int = 8,
        move_amount: float = 2,
        difficulty: str = "7",
        game_version: str | None = None,
        seed: int | None = None,
        continuing_episode: bool = False,
        obs_all_health: bool = True,
        obs_own_health: bool = True,
        obs_last_action: bool = False,
        obs_pathing_grid: bool = False,
        obs_terrain_height: bool = False,
        obs_instead_of_state: bool = False,
        obs_timestep_number: bool = False,
        state_last_action: bool = True,
        state_timestep_number: bool = False,
        reward_sparse: bool = False,
        reward_only_positive: bool = True,
        reward_death_value: float = 10,
        reward_win: float = 200,
        reward_defeat: float = 0,
        reward_negative_scale: float = 0.5,
        reward_scale: bool = True,
        reward_scale_rate: float = 20,
        replay_dir: str = "",
        replay_prefix: str = "",
        window_size_x: int = 1920,
        window_size_y: int = 1200,
        heuristic_ai: bool = False,
        heuristic_rest: bool = False,
        debug: bool = False,
        *,
        backend: str = "sim",
        both_sides: bool = False,
        capability_config: Mapping[str, Any] | None = None,
        **smacv2: Any,
    ) -> None:
        given, scenario = dict(locals()), load_team_scenario(map_name, capability_config)
        named = {each.name: given[each.name] for each in fields(TeamOptions) if each.name in given}
        options = team_options(scenario, **named, **_without_idle_arguments(smacv2))
        if debug:
            raise UsageError("debug is not supported: compiled code logs nothing. Leave it out.")
        self._seed = seed if seed is None else check_range("seed", seed, 0, MAX_SEED)
        self.difficulty = choose("difficulty", difficulty, _DIFFICULTIES)
        self._battles = open_battles(
            scenario,
            options,
            backend,
            both_sides=checked_flag("both_sides", both_sides),
            difficulty=_DIFFICULTIES.index(self.difficulty) + 1,
            version=game_version,
            window_size=(window_size_x, window_size_y),
        )
        version = str(game_version or "latest").strip().lower()
        if isinstance(self._battles, SimulatedBattles) and version not in _SIMULATED_VERSIONS:
            raise UsageError(
                f"game_version {game_version!r} needs the real game, since the simulator follows "
                '"4.10", which YAML needs in quotes. Leave it out, or give backend="sc2".'
            )
        if isinstance(self._battles, SimulatedBattles) and self.difficulty != "7":
            raise UsageError(
                f"difficulty {difficulty!r} needs the real game, since the simulator's enemy only "
                'follows the map\'s orders. Leave it out, or give backend="sc2".'
            )
        team, *others = self._battles.teams
        for each in self._battles.teams:
            each.arrays = each.arrays._replace(orders=each.arrays.actions.copy())
        super().__init__(team)
        vars(self).update(asdict(options), _step_mul=step_mul, _move_amount=move_amount)
        self.game_version, self.debug = game_version, False
        self.capability_config = deepcopy(team.capability_config)
        self.window_size = (
            check_range("window_size_x", window_size_x, 16, 8192),
            check_range("window_size_y", window_size_y, 16, 8192),
        )
        self.opponent = TeamView(others[0]) if others else None
        self.map_name, self.replay_dir, self.replay_prefix = map_name, replay_dir, replay_prefix
        self.continuing_episode = checked_flag("continuing_episode", continuing_episode)
        self.heuristic_ai = checked_flag("heuristic_ai", heuristic_ai)
        self.heuristic_rest = checked_flag("heuristic_rest", heuristic_rest)
        self.battles_won = self.battles_game = self.timeouts = self.force_restarts = 0
        self._total_steps = 0
        self._is_running = self._is_playing = self._is_reseeded = False
        self._note_new_episode()
        self._spectator = Spectator(self._battles, self.window_size)

    def __setattr__(self, name: str, value: Any) -> None:
        if "_spectator" in vars(self):  # Else it is still being built.
            if (setting := _SETTING_ALIASES.get(name, name)) in SETTINGS:
                self._battles.change(setting, value)
                self._note_ranges()
                if self.opponent:
                    self.opponent.episode_limit = self._team.episode_limit
            elif name in _FIXED and value != getattr(self, name):
                raise UsageError(f"{name} cannot change once the env is made. Make a new one.")
        super().__setattr__(name, value)

    def reset(self) -> tuple[list[Any], Any]:
        """Begins an episode, at any time. Returns the observations and the state."""
        self._begin_episode()
        return self.get_obs(), self.get_state()

    def _begin_episode(self) -> None:
        self._is_playing = False
        if self._is_reseeded or not self._is_running:
            self._battles.start([self._game_seed()])
        else:
            try:
                self._battles.restart()
            except GameError as error:
                self._recover(error)
        self._is_running, self._is_playing, self._is_reseeded = True, True, False
        self._note_new_episode()
        self._spectator.begin_episode()

    def _note_ranges(self) -> None:
        for view in filter(None, (self, self.opponent)):
            view._note_usual_ranges()

    def _note_new_episode(self) -> None:
        if self._team.is_v2:
            self._note_ranges()
        self._heuristic = Heuristic(self._team)
        self.win_counted = self.defeat_counted = False
        self.death_tracker_ally = np.zeros(self.n_agents)
        self.death_tracker_enemy = np.zeros(self.n_enemies)
        self._remember_units()

    def _remember_units(self) -> None:
        """Copies the units, for `previous_ally_units` and `previous_enemy_units`."""
        vars(self).update(
            _fighters_before=self._fighters.tobytes(), _units_before={}, _units_now={}
        )
        if self.opponent:
            self.opponent._units_now = {}

    def _previous_units(self, first: int, count: int) -> Units:
        if not self._units_before:
            fighters = np.frombuffer(self._fighters_before, self._fighters.dtype)
            self._units_before.update(
                {i: self._describe(fighters, i) for i in range(len(fighters))}
            )
        return {number: self._units_before[first + number] for number in range(count)}

    @property
    def previous_ally_units(self) -> Units:
        """The agents' units before the last step."""
        return self._previous_units(0, self.n_agents)

    @property
    def previous_enemy_units(self) -> Units:
        """The enemies' units before the last step."""
        return self._previous_units(self.n_agents, self.n_enemies)

    def reward_battle(self) -> float:
        """The last step's reward for damage and deaths, before scaling and without the ending's."""
        self._track_deaths()
        return float(self._report["battle_reward"])

    def _track_deaths(self) -> None:
        is_dead = self._fighters["health"] <= 0
        self.death_tracker_ally[:] = is_dead[: self.n_agents]
        self.death_tracker_enemy[:] = is_dead[self.n_agents :]

    def _reward_with(self, battle_reward: float) -> float:
        """The last step's whole reward, with a subclass's `reward_battle` in place of ours."""
        side, report = self._team.arrays.side[0], self._report
        reward = battle_reward
        if report["outcome"] == Outcome.VICTORY:
            reward = 1 if side["reward_sparse"] else reward + side["reward_win"]
        elif report["outcome"] == Outcome.DEFEAT:
            reward = -1 if side["reward_sparse"] else reward + side["reward_defeat"]
        divisor = self.max_reward / side["reward_scale_rate"] if side["reward_scale"] else 1
        return float(reward / divisor + report["score_gain"])

    def _recover(self, error: GameError) -> None:
        warn(f"{error} Launching it again.")
        self.full_restart()

    def full_restart(self) -> None:
        """Begins a new game from the seed. The real game is launched again."""
        self._battles.start([self._game_seed()])
        self._note_new_episode()
        self._spectator.begin_episode()
        self.force_restarts += 1

    def step(
        self, actions: Any, opponent_actions: Any = None
    ) -> tuple[float, bool, dict[str, Any]]:
        """Returns the reward, whether the episode has ended, and `info`."""
        if not self._is_playing:
            raise UsageError("No episode is under way. Call reset() first.")
        self._choose(actions, opponent_actions)
        self._remember_units()
        try:
            self._battles.step()
        except GameError as error:
            self._recover(error)
            return 0, True, {}
        if is_overridden(self.reward_battle, StarCraft2Env.reward_battle):
            self.reward = self._reward_with(self.reward_battle())
        _, reward, *_, decided, timed_out, won, dead_allies, dead_enemies = self._report.item()
        if dead_allies or dead_enemies:
            self._track_deaths()
        self._spectator.note_step(reward)
        vars(self)["_total_steps"] += 1  # `__setattr__` is slow.
        info = {"battle_won": won, "dead_allies": dead_allies, "dead_enemies": dead_enemies}
        if timed_out and self.continuing_episode:
            info["episode_limit"] = True
        if decided or timed_out:
            self._is_playing = False
            self.battles_game += 1
            self.battles_won += won
            self.win_counted = won
            self.defeat_counted = bool(decided and self._report["outcome"] == Outcome.DEFEAT)
            self.timeouts += timed_out
        return reward, decided or timed_out, info

    def _choose(self, actions: Any, opponent_actions: Any) -> None:
        if (opponent_actions is None) != (self.opponent is None):
            raise UsageError("Give both of both_sides=True and opponent_actions, or neither.")
        if self.opponent:
            _take(self.opponent, opponent_actions, checked=True)
        _take(self, actions, checked=not self.heuristic_ai)
        for agent in range(self.n_agents * self.heuristic_ai):  # SMAC hands its choices back too.
            mask = self.get_avail_agent_actions(agent) if self.heuristic_rest else None
            action = self._heuristic.action_of(agent, mask)
            actions[agent] = self._team.arrays.orders[0, agent] = action

    def get_stats(self) -> dict[str, Any]:
        """Returns the counts of battles so far, under SMAC's keys."""
        return {
            "battles_won": self.battles_won,
            "battles_game": self.battles_game,
            "battles_draw": self.timeouts,
            "win_rate": self.battles_won / max(self.battles_game, 1),
            "timeouts": self.timeouts,
            "restarts": self.force_restarts,
        }

    @property
    def _episode_count(self) -> int:
        return self.battles_game

    def seed(self, seed: int | None = None) -> int | None:
        """Returns the seed. With a new one, as EPyMARL gives it, the next reset starts anew."""
        if seed is not None:
            self._seed, self._is_reseeded = check_range("seed", seed, 0, MAX_SEED), True
        return self._seed

    def _game_seed(self) -> int | None:
        return self._seed

    def render(self, mode: str = "human") -> np.ndarray[Any, Any] | None:
        return self._spectator.render(choose("mode", mode, ("human", "rgb_array")))

    def save_replay(self) -> Path:
        """Saves the episodes since the last save, and returns the path of the last file.

        The real game writes one replay, and the simulator a recording of each for `watch`.
        """
        return self._spectator.save_replay(self.replay_dir, self.replay_prefix)

    def close(self) -> None:
        self._is_running = self._is_playing = False
        self._spectator.close()
        self._battles.close()


def _take(view: TeamView, actions: Any, checked: bool) -> None:
    team, chosen = view._team, _whole_numbers(actions)
    if len(chosen) != team.n_agents:
        raise UsageError(f"Give an action for each of {team.n_agents} agents, not {len(chosen)}.")
    masks = TeamView.get_avail_actions(view)  # As in SMAC, from `get_avail_agent_actions`.
    for agent, action in enumerate(chosen):
        exists = 0 <= action < team.n_actions
        if not exists or (checked and not masks[agent][action]):
            raise AssertionError(f"Agent {agent} cannot perform action {action}")  # As in SMAC.
    team.arrays.actions[0] = team.arrays.orders[0] = chosen
    if team.is_v2 or not team.options.action_mask:
        playing.drop_unreachable_targets(team.arrays)


def _whole_numbers(actions: Any) -> list[int]:
    """Reads a row or a column: a list, an array, or a tensor on any device."""
    entries = actions.tolist() if hasattr(actions, "tolist") else actions
    with suppress(TypeError, ValueError):
        if not isinstance(entries, Mapping):
            plain = [each.tolist() if hasattr(each, "tolist") else each for each in entries]
            return [*map(int, np.ravel(plain).tolist())]
    raise UsageError(f"Give a list with each agent's action as a number, not {shown(entries)}.")


def _without_idle_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    for name, (usual, why) in _IDLE_ARGUMENTS.items():
        if arguments.get(name, usual) != usual:
            raise UsageError(f"{name} is not supported: {why}. Leave it out.")
    return {name: value for name, value in arguments.items() if name not in _IDLE_ARGUMENTS}
