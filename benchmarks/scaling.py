"""Games on Ray beside local ones, and what limits a learner: `python -m benchmarks.scaling`."""

import pickle
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from benchmarks.records import Results, write_table
from sc2agents import SubprocVecEnv, make_env
from sc2agents.envs.interfaces import make_interface
from sc2agents.envs.sc2.env import PySC2Env
from sc2agents.envs.sc2.installation import GAME_TIMEOUT, simulator_as_game
from sc2agents.envs.vector import VecEnv, in_turn
from sc2agents.envs.workers import Placement, connected, shards_of
from sc2agents.sim.scenarios import load_scenario
from sc2agents.sim.warm_up import compile_engine

GAMES, SECONDS, TURNS = 8, 3, 7
REAL_STEPS_PER_SECOND = 200
MAP = "MoveToBeacon"


class Paced(gymnasium.Wrapper):
    """Waits out what is left of the time for a step."""

    def __init__(self, game: Callable[[], Any], steps_per_second: float) -> None:
        super().__init__(game())
        self._seconds = 1 / steps_per_second

    def step(self, action: Any) -> Any:
        ends = time.perf_counter() + self._seconds
        outcome = super().step(action)
        time.sleep(max(ends - time.perf_counter(), 0))
        return outcome


def _steps_per_second(env: VecEnv) -> float:
    waits, steps = np.zeros((env.num_envs, *env.action_space.shape), np.int32), 0
    started = time.perf_counter()
    while (spent := time.perf_counter() - started) < SECONDS:
        steps += len(env.step(waits).reward)
    return steps / spent


def _compare(game: Callable[[], Any], pace: float) -> dict[str, float]:
    """In turns, so that a machine whose speed drifts favours none of them."""
    paced = partial(Paced, game, pace)
    shards = shards_of(partial(in_turn, paced), range(GAMES), 1)
    with (
        SubprocVecEnv([paced], [0]) as one,
        SubprocVecEnv([paced] * GAMES, range(GAMES)) as local,
        connected("local", lambda: None),
        Placement(on_ray=True).join_slow(shards, GAME_TIMEOUT) as on_ray,
    ):
        envs = {"one": one, "local": local, "on_ray": on_ray}
        for env in envs.values():
            env.reset()
        turns = [list(map(_steps_per_second, envs.values())) for _ in range(TURNS)]
    return dict(zip(envs, np.median(turns, axis=0), strict=True))


def protocol(pace: float = REAL_STEPS_PER_SECOND) -> dict[str, float]:
    scenario = load_scenario(MAP)
    with simulator_as_game():
        return _compare(partial(PySC2Env, scenario, make_interface(scenario)), pace)


def slower() -> dict[str, float]:
    """PySC2 computes for most of 5 ms. At this pace, two cores have time for 8 games."""
    return protocol(REAL_STEPS_PER_SECOND / 5)


def waiting() -> dict[str, float]:
    """The batched simulator computes next to nothing, so these leave the cores to the carrying."""
    game = partial(gymnasium.make, f"sc2agents:sc2agents/{MAP}-v0")
    return _compare(game, REAL_STEPS_PER_SECOND)


def learner() -> dict[str, float]:
    from sc2agents import IMPALA, IMPALAConfig

    env = make_env("DefeatRoaches", 8, backend="sim")
    with IMPALA(env, "entity", IMPALAConfig(num_workers=1, nsteps=32)) as learner:
        rollout, _ = learner.collect()
        step = env.step(rollout.actions[-1])
    learner.update(rollout)
    started, updates = time.perf_counter(), 0
    while (spent := time.perf_counter() - started) < SECONDS * TURNS:
        learner.update(rollout)
        updates += 1
    return {
        "An observation, to a synchronous learner, bytes per step": len(pickle.dumps(step)) / 8,
        "A rollout, to `impala`, bytes per step": len(pickle.dumps(rollout)) / rollout.rewards.size,
        "The weights, to a worker, bytes per rollout": sum(
            each.numpy().nbytes for each in learner.weights
        ),
        "`impala`'s learner, steps/s": updates * rollout.rewards.size / spent,
    }


def _row(games: str, one: float, local: float, on_ray: float) -> list[str]:
    speeds = [f"{speed:,.0f}" for speed in (one, local, on_ray)]
    return [games, *speeds, f"{on_ray / local:.0%}", f"{on_ray / one:.1f}"]


def main(arguments: list[str]) -> None:
    parts = {part.__name__: part for part in (protocol, slower, waiting, learner)}
    results = Results("scaling")
    compile_engine()
    results.measure(parts, lambda name: parts[name](), arguments)
    games = {
        "protocol": "Protocol server, 200 steps/s",
        "slower": "Protocol server, 40 steps/s",
        "waiting": "Only waiting, 200 steps/s",
    }
    header = ["Games", "One", "8 in `SubprocVecEnv`", "8 on Ray", "Ray's share", "Times one"]
    rows = [_row(label, **kept) for name, label in games.items() if (kept := results.get(name))]
    print(write_table("scaling.md", "games", header, rows))
    figures = [(what, f"{figure:,.0f}") for what, figure in (results.get("learner") or {}).items()]
    print(write_table("scaling.md", "learner", ["Measurement", "Figure"], figures))


if __name__ == "__main__":
    main(sys.argv[1:])
