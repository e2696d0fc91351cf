"""Opens a team task on the game that was asked for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sc2agents.envs.conditions import Conditions
from sc2agents.envs.placement import Placement, shards_of
from sc2agents.envs.sc2.installation import BACKENDS, resolve_backend
from sc2agents.envs.teams.battles import Battles
from sc2agents.envs.teams.options import TeamOptions
from sc2agents.envs.teams.simulated import SimulatedBattles
from sc2agents.envs.teams.team import Team, hides_units
from sc2agents.envs.teams.vec_env import TeamVecEnv
from sc2agents.envs.vec_env import VecEnv
from sc2agents.errors import UsageError, choose
from sc2agents.sim.enums import ENEMY, PLAYER
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.team_interface import TeamInterface


def team_backend(typed: str, scenario: Scenario, both_sides: bool) -> str:
    """Returns "sim" or "sc2"."""
    backend = choose("backend", typed, BACKENDS)
    if both_sides and backend == "sc2":
        raise UsageError("The real game cannot play both_sides. Use the backend sim.")
    if both_sides or (backend == "auto" and not scenario.base):
        return "sim"
    if backend == "sc2" and hides_units(scenario):
        raise UsageError(
            f"{scenario.name} has fog, and over the protocol a team cannot tell a hidden enemy "
            "from a dead one. Use the backend sim."
        )
    return resolve_backend(backend, scenario)


def open_battles(
    scenario: Scenario,
    options: TeamOptions,
    backend: str,
    games: int = 1,
    both_sides: bool = False,
    **for_the_game: Any,
) -> Battles:
    """The real game plays one game, however many are asked for."""
    if team_backend(backend, scenario, both_sides) == "sc2":
        from sc2agents.envs.teams.on_game import BattleOnGame  # Slow: it loads pygame.

        return BattleOnGame(scenario, options, **for_the_game)
    return SimulatedBattles(scenario, options, games, 1 + both_sides)


def team_interface(scenario: Scenario, step_mul: int, owner: int = PLAYER) -> TeamInterface:
    return Team(scenario, TeamOptions(step_mul), owner, 1).interface


def check_equal_sides(scenario: Scenario) -> None:
    """So that a policy for one side can play the other."""
    own, theirs = (Team(scenario, TeamOptions(), owner, 1) for owner in (PLAYER, ENEMY))
    if [*map(own.type_name, own.rosters[0])] != [*map(own.type_name, theirs.rosters[0])]:
        raise UsageError(
            f"One team can play another only where both sides have the same units, as on 3m or "
            f"2s3z, and {scenario.name} is not such a map. Leave out opponent."
        )


class TeamGames(NamedTuple):
    scenario: Scenario
    step_mul: int
    backend: str
    both_sides: bool
    conditions: Conditions

    def open(self, seeds: Sequence[int], placement: Placement) -> VecEnv:
        is_batched, timeout = self.backend == "sim", self.conditions.timeout
        if is_batched and not placement.on_ray:
            return self._open_shard(seeds)
        others = self._replace(conditions=self.conditions.unwatched())
        rows = placement.batch_size(len(seeds)) if is_batched else 1
        shards = shards_of(others._open_shard, seeds, rows)
        shards[0] = shards[0]._replace(open=self._open_shard)
        return (placement.join if is_batched else placement.join_slow)(shards, timeout)

    def _open_shard(self, seeds: Sequence[int]) -> VecEnv:
        scenario, step_mul, backend, both_sides, conditions = self
        options, timeout = TeamOptions(step_mul), conditions.timeout
        battles = open_battles(scenario, options, backend, len(seeds), both_sides, timeout=timeout)
        return TeamVecEnv(battles, seeds, conditions.watched)
