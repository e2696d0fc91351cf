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
from sc2agents import SubprocVecEnv
from sc2agents.envs.conditions import GAME_TIMEOUT
from sc2agents.envs.factory import make_interface
from sc2agents.envs.installation import simulator_as_game
from sc2agents.envs.placement import Placement, in_turn, shards_of
from sc2agents.envs.pysc2_env import PySC2Env
from sc2agents.envs.ray_cluster import connected
from sc2agents.envs.vec_env import VecEnv
from sc2agents.sim.scenarios import load_scenario
from sc2agents.sim.warm_up import compile_engine
from sc2agents.training.resolving import new_config
from sc2agents.training.task import make_learner, task_of

GAMES, SECONDS, REAL_STEPS_PER_SECOND = 8, 10, 200
MAP = "MoveToBeacon"


class Paced(gymnasium.Wrapper):
    """Waits out what is left of the real game's time for a step."""

    def step(self, action: Any) -> Any:
        ends = time.perf_counter() + 1 / REAL_STEPS_PER_SECOND
        outcome = super().step(action)
        time.sleep(max(ends - time.perf_counter(), 0))
        return outcome


def _steps_per_second(env: VecEnv) -> float:
    with env:
        env.reset()
        waits, steps = np.zeros((env.num_envs, *env.action_space.shape), np.int32), 0
        env.step(waits)
        started = time.perf_counter()
        while (spent := time.perf_counter() - started) < SECONDS:
            steps += len(env.step(waits).reward)
    return steps / spent


def _compare(kind: str, game: Callable[[], Any]) -> dict[str, float]:
    one, local = (
        _steps_per_second(SubprocVecEnv([game] * count, range(count))) for count in (1, GAMES)
    )
    with connected("local", lambda: None):
        shards = shards_of(partial(in_turn, game), range(GAMES), 1)
        on_ray = _steps_per_second(Placement(on_ray=True).join(shards, GAME_TIMEOUT))
    return {
        f"{kind}: one, steps/s": one,
        f"{kind}: {GAMES} in `SubprocVecEnv`, steps/s": local,
        f"{kind}: {GAMES} on Ray, steps/s": on_ray,
        f"{kind}: Ray over `SubprocVecEnv`": on_ray / local,
        f"{kind}: Ray over one": on_ray / one,
    }


def protocol() -> dict[str, float]:
    scenario = load_scenario(MAP)
    with simulator_as_game():
        return _compare(
            "Protocol-door games", lambda: Paced(PySC2Env(scenario, make_interface(scenario)))
        )


def waiting() -> dict[str, float]:
    """The batched door computes next to nothing, so these leave the cores to the carrying."""
    return _compare(
        "Games that only wait", lambda: Paced(gymnasium.make(f"sc2agents:sc2agents/{MAP}-v0"))
    )


def learner() -> dict[str, float]:
    from sc2agents.training.drivers import open_pool

    options = {"algorithm": "impala", "network": "entity", "num_workers": 1, "nsteps": 32}
    config = new_config(
        {"map": "DefeatRoaches", "backend": "sim", "num_agents": 8, "num_scripts": 0} | options
    )
    task = task_of(config)
    learner = make_learner(config, task.interface, np.random.default_rng(0))
    with open_pool(config, task, learner, range(8), 8) as pool:
        rollout, _ = pool.collect(0)
        step = pool.env.step(rollout.actions[-1])
    learner.update(rollout, 0)
    started, updates = time.perf_counter(), 0
    while (spent := time.perf_counter() - started) < SECONDS:
        learner.update(rollout, 0)
        updates += 1
    return {
        "An observation, to a synchronous learner, bytes per step": len(pickle.dumps(step)) / 8,
        "A rollout, to `impala`, bytes per step": len(pickle.dumps(rollout)) / rollout.rewards.size,
        "The weights, to a worker, bytes per rollout": sum(
            4 * np.prod(each.shape) for each in learner.model.weights.values()
        ),
        "`impala`'s learner, steps/s": updates * rollout.rewards.size / spent,
    }


def main(chosen: list[str]) -> None:
    parts = {part.__name__: part for part in (protocol, waiting, learner)}
    results = Results("scaling")
    compile_engine()
    for name in chosen or [name for name in parts if not results.get(name)]:
        results.keep(name, {what: float(figure) for what, figure in parts[name]().items()})
    figures = [item for name in parts for item in (results.get(name) or {}).items()]
    rows = [(what, f"{figure:,.{0 if figure >= 100 else 2}f}") for what, figure in figures]
    print(write_table("scaling.md", "scaling", ["Measurement", "Figure"], rows))


if __name__ == "__main__":
    main(sys.argv[1:])
