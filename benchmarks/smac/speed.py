"""Steps a second on one core, with random legal actions and all that a learner reads of a step."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from sc2agents.scripted.teams import random_actions
from sc2agents.smac import BatchedEnv, StarCraft2Env

MAPS = ("3m", "2s3z", "5m_vs_6m", "27m_vs_30m")
V2_SIZES, RACES = (5, 10), ("protoss", "terran", "zerg")
PEER_VARIABLE = "SC2AGENTS_JAXMARL_PYTHON"  # JaxMARL needs an environment of its own.
SECONDS, GAMES = 3, 256


def _rate(step: Callable[[], int]) -> float:
    for _ in range(40):  # Past the start, where every game is at the same stage.
        step()
    started, steps = time.perf_counter(), 0
    while (spent := time.perf_counter() - started) < SECONDS:
        steps += step()
    return steps / spent


def batched(map_name: str) -> float:
    env, random = BatchedEnv(map_name, GAMES), np.random.default_rng(0)
    seen = env.reset()

    def step() -> int:
        nonlocal seen
        playing = GAMES - np.count_nonzero(
            seen.terminated | seen.truncated
        )  # A restart is no step.
        seen = env.step(random_actions(seen.avail_actions, random))
        return int(playing)

    return _rate(step)


def one_game(env_class: Any, map_name: str) -> float:
    """As PyMARL's runner asks."""
    random = np.random.default_rng(0)
    with closing(env_class(map_name, seed=0)) as env:
        env.reset()

        def step() -> int:
            env.get_state(), env.get_obs()
            if env.step(random_actions(np.array(env.get_avail_actions(), np.int8), random))[1]:
                env.reset()
            return 1

        return _rate(step)


def smax(map_name: str) -> float:
    command = [os.environ[PEER_VARIABLE], Path(__file__).with_name("smax_peer.py"), map_name]
    return float(subprocess.check_output([*command, str(GAMES), str(SECONDS)]).split()[-1])


def kilobytes_a_game(map_name: str, games: int) -> float:
    before = psutil.Process().memory_info().rss
    env = BatchedEnv(map_name, games, copy=False)
    env.step(random_actions(env.reset().avail_actions, np.random.default_rng(0)))
    return (psutil.Process().memory_info().rss - before) / games / 1e3


def measure(map_name: str) -> dict[str, float]:
    from smac.env import StarCraft2Env as Original

    return {
        "batched": batched(map_name),
        "smax": smax(map_name),
        "class": one_game(StarCraft2Env, map_name),
        "smac": one_game(Original, map_name),
        **{f"kilobytes_{games}": kilobytes_a_game(map_name, games) for games in (1000, 10_000)},
    }


def measure_v2(units: int) -> dict[str, float]:
    """SMAX has one scenario of each size, which draws from the units of all races."""
    ours = {race: batched(f"{race}_{units}_vs_{units}") for race in RACES}
    return ours | {"smax": smax(f"smacv2_{units}_units")}
