"""PPO on `polar`, on two cores, beside Stable-Baselines3's: `python -m benchmarks.speed`.

Each turn is a process of its own. The learning rate is next to nothing, so that all meet the same
games. Needs Linux, to choose the cores.
"""

import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from benchmarks.records import Results, write_table

SECONDS, TURNS = 8, 3
OPTIONS = {
    "map": "CollectMineralShards",
    "teacher": "none",
    "backend": "sim",
    "lr": 1e-9,
    "seed": 0,
}
Figures = dict[str, float]


def _experiment() -> Any:
    from sc2agents.run.resolve import resolve

    return resolve(OPTIONS | {"stagger": False})[0]


def ours() -> Figures:
    """Counts orders, as the peer does, and not the game's steps."""
    experiment, times = _experiment(), []

    def clock(ppo: Any, _metrics: object) -> None:
        if not ppo.is_starting_workers:
            times.append(time.perf_counter())
        if times and times[-1] - times[0] > SECONDS:
            ppo.stop()

    with experiment.make_algorithm(experiment.make_env()) as ppo:
        ppo.learn(10**9, [clock])
    orders = (len(times) - 1) * ppo.env.num_envs * ppo.config.nsteps
    return {
        "rate": orders / (times[-1] - times[0]),
        "weights": sum(each.numpy().size for each in ppo.weights),
    }


def theirs() -> Figures:
    import stable_baselines3 as sb3

    from benchmarks.sb3_peer import OrdersForPeer, PolarPolicy

    experiment = _experiment()
    config, env = experiment.config, OrdersForPeer(experiment.make_env())
    rollout = config.nsteps * env.num_envs
    sizes = {"n_steps": config.nsteps, "batch_size": rollout // config.minibatches}
    model = sb3.PPO(PolarPolicy, env, config.lr, n_epochs=config.epochs, **sizes).learn(rollout)
    started = time.perf_counter()
    while (spent := time.perf_counter() - started) < SECONDS:
        model.learn(rollout, reset_num_timesteps=False)
    return {
        "rate": (model.num_timesteps - rollout) / spent,
        "weights": sum(each.numel() for each in model.policy.parameters()),
    }


def _alone(measure: Callable[[], Figures], cores: int) -> Figures:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])  # The new process inherits it.
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(measure).result()
    finally:
        os.sched_setaffinity(0, allowed)


def main() -> None:
    turns = [[_alone(each, 2) for each in (ours, theirs)] for _ in range(TURNS)]
    own, peer = (
        {name: statistics.median(turn[name] for turn in runs) for name in runs[0]}
        for runs in zip(*turns, strict=True)
    )
    assert own["weights"] == peer["weights"], "The networks differ"
    Results("speed").keep("orders", turns)
    rows = [
        ["Ours on two cores, orders/s", f"{own['rate']:,.0f}"],
        ["Stable-Baselines3 on two cores, orders/s", f"{peer['rate']:,.0f}"],
        ["Ours over Stable-Baselines3's", f"{own['rate'] / peer['rate']:.2f}"],
        ["Weights, in each", f"{own['weights']:,}"],
    ]
    print(write_table("results.md", "orders", ["Measurement", "Figure"], rows))


if __name__ == "__main__":
    main()
