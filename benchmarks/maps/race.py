"""The time to a score of 90 on CollectMineralShards: ours, and Stable-Baselines3's PPO."""

import statistics
import time
from typing import Any

from benchmarks.maps.trials import FOLDER, SHARDS
from sc2agents.viewing.curves import read_curves

GOAL, CAP_SECONDS = 90, 900
_RECENT_EPISODES = 32


def our_seconds(name: str, result: dict[str, Any]) -> float | None:
    """From the command's launch until the episodes of training average the goal."""
    (curve,) = read_curves([str(FOLDER / name)])
    seconds = curve.columns["seconds"]
    reached = seconds[curve.columns["learner_score"] >= GOAL]
    return round(result["update_seconds"] + reached[0] - seconds[0]) if len(reached) else None


def peer() -> dict[str, Any]:
    """Our A2C's discount and reward scale, and the rest as in examples/sb3_ppo.py."""
    started = time.monotonic()
    from stable_baselines3 import PPO

    from benchmarks.speed.peer_env import BatchedMap

    env, best = BatchedMap(SHARDS, 16, "ppo", reward_scale=0.2), 0.0
    model = PPO("MlpPolicy", env, 1e-3, 64, 256, gamma=0.95, ent_coef=0.01, seed=1)

    def goes_on(*_: Any) -> bool:
        nonlocal best
        if len(env.scores) >= _RECENT_EPISODES:
            best = max(best, statistics.fmean(env.scores[-_RECENT_EPISODES:]))
        return best < GOAL and time.monotonic() - started < CAP_SECONDS

    model.learn(10**9, goes_on)
    seconds = round(time.monotonic() - started)
    return {
        "seconds": seconds if best >= GOAL else None,
        "best": best,
        "steps": model.num_timesteps,
    }
