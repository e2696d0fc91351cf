"""Decides where a pool's games run: here, in processes of their own, or on a Ray cluster."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

from sc2agents.distributed.group import START_SECONDS, JobMaker, WorkerGroup
from sc2agents.distributed.local_workers import LocalWorkers
from sc2agents.envs.conditions import Conditions
from sc2agents.envs.dummy_vec_env import DummyVecEnv
from sc2agents.envs.episodes import EnvFactory
from sc2agents.envs.factory import open_games
from sc2agents.envs.sc2.agent_env import AgentEnv
from sc2agents.envs.sc2.real_maps import GameMap, RealMap
from sc2agents.envs.sc2.self_play import SIDES, SelfPlayVecEnv
from sc2agents.envs.sharded_vec_env import Shard, ShardedVecEnv
from sc2agents.envs.vec_env import VecEnv
from sc2agents.spec.interface import Interface

# Games that start at once fight over the disk and can pick the same port.
_SECONDS_BETWEEN_LAUNCHES = 0.5
_LAUNCHES_IN_TURN = 64  # More games than this are spread over several machines.
_PROCESSES_PER_ACTOR = 8


class Placement(NamedTuple):
    in_process: bool = False
    on_ray: bool = False

    def start(self, jobs: list[JobMaker], game_timeout: float) -> WorkerGroup:
        timeout = 2 * game_timeout  # So that a worker has time to say that its game hangs.
        if self.on_ray:
            from sc2agents.distributed.ray_workers import RayWorkers

            return RayWorkers(jobs, timeout)
        return LocalWorkers(jobs, timeout, self.in_process, START_SECONDS)

    def join(self, shards: Sequence[Shard], game_timeout: float) -> VecEnv:
        return ShardedVecEnv(shards, partial(self.start, game_timeout=game_timeout))

    def join_slow(self, shards: Sequence[Shard], game_timeout: float) -> VecEnv:
        """For games that each need a process. An actor runs several, since a call to it is dear."""
        shards = [
            shard._replace(delay=row % _LAUNCHES_IN_TURN * _SECONDS_BETWEEN_LAUNCHES)
            for row, shard in enumerate(shards)
        ]
        if not self.on_ray:
            return self.join(shards, game_timeout)
        from sc2agents.distributed.ray_workers import nodes_with_cpus

        nodes = max(len(nodes_with_cpus()), 1)
        actors = nodes * math.ceil(len(shards) / nodes / _PROCESSES_PER_ACTOR)
        if len(shards) <= actors:
            return self.join(shards, game_timeout)
        edges = [len(shards) * actor // actors for actor in range(actors + 1)]
        groups = [_as_one(shards[start:end], game_timeout) for start, end in pairwise(edges)]
        return self.join(groups, 2 * game_timeout)  # An actor needs time to replace a process.

    def batch_size(self, games: int) -> int:
        """For games so quick that a worker should have many: a batch for each of Ray's CPUs."""
        if not self.on_ray:
            return games
        from sc2agents.distributed.ray_workers import cluster_cpus

        return math.ceil(games / cluster_cpus())


def _as_one(shards: Sequence[Shard], game_timeout: float) -> Shard:
    seeds = [seed for shard in shards for seed in shard.seeds]
    return Shard(partial(_open_together, shards, game_timeout), seeds)


def _open_together(shards: Sequence[Shard], game_timeout: float, seeds: Sequence[int]) -> VecEnv:
    unused = iter(seeds)
    reseeded = [shard._replace(seeds=list(islice(unused, len(shard.seeds)))) for shard in shards]
    return Placement().join(reseeded, game_timeout)


def shards_of(
    opener: Callable[[Sequence[int]], VecEnv], seeds: Sequence[int], rows: int
) -> list[Shard]:
    return [Shard(opener, seeds[start : start + rows]) for start in range(0, len(seeds), rows)]


def in_turn(factory: EnvFactory, seeds: Sequence[int]) -> VecEnv:
    return DummyVecEnv([factory] * len(seeds), seeds)


class MapGames(NamedTuple):
    game_map: GameMap
    interface: Interface
    backend: str
    conditions: Conditions

    def open(
        self, seeds: Sequence[int], placement: Placement, agent: str = "", agent_games: int = 0
    ) -> VecEnv:
        """The PySC2 `agent` plays the last `agent_games` by itself."""
        own = len(seeds) - agent_games
        stays_here = placement.in_process or (self.backend == "sim" and not placement.on_ray)
        if stays_here and not (agent_games or self._is_self_play):
            return self._open_shard(seeds)
        if self._is_self_play:
            rows = SIDES
        else:
            rows = placement.batch_size(own) if self.backend == "sim" else 1
        others = self._replace(conditions=self.conditions.unwatched())
        shards = shards_of(others._open_shard, seeds[:own], rows)
        shards[0] = shards[0]._replace(open=self._open_shard)
        demonstration = partial(AgentEnv, agent, *others)
        shards += shards_of(partial(in_turn, demonstration), seeds[own:], 1)
        if self.backend == "sim":
            return placement.join(shards, self.conditions.timeout)
        return placement.join_slow(shards, self.conditions.timeout)

    @property
    def _is_self_play(self) -> bool:
        return isinstance(self.game_map, RealMap) and self.game_map.opponent == "self"

    def _open_shard(self, seeds: Sequence[int]) -> VecEnv:
        game_map, interface, backend, conditions = self
        if isinstance(game_map, RealMap) and self._is_self_play:
            return SelfPlayVecEnv(game_map, interface, conditions, seeds)
        return open_games(
            game_map, interface, backend, seeds, in_process=True, conditions=conditions
        )
