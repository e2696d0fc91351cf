"""The learner that needs no teacher, on one core and on two, beside Stable-Baselines3's PPO.

Each turn is a process of its own. The learning rate is next to nothing, so that all meet the same
games. Needs Linux, to choose the cores.
"""

import multiprocessing
import os
import resource
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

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
    experiment = _experiment()
    with experiment.make_algorithm(experiment.make_env()) as ppo:
        ppo.iterate()
        spent, samples = Counter[str](), 0
        while spent.total() < SECONDS:
            started = time.perf_counter()
            rollout, activity = ppo.collect()
            collected = time.perf_counter()
            ppo.update(rollout)
            spent["learning"] += time.perf_counter() - collected
            spent["acting"] += collected - started - activity.game_seconds
            spent["game"] += activity.game_seconds
            samples += rollout.rewards.size
    return {name: seconds / spent.total() for name, seconds in spent.items()} | {
        "rate": samples / spent.total(),
        "weights": sum(each.numpy().size for each in ppo.weights),
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6,
        "multiplying": _multiplying_rate(),
    }


def _multiplying_rate(side: int = 2048) -> float:
    """Operations a second in one large product, by NumPy's BLAS on all of this process's cores."""
    import numpy as np

    matrix, times = np.ones((side, side), np.float32), []
    for _ in range(3):
        started = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - started)
    return 2 * side**3 / min(times)


def theirs() -> Figures:
    import stable_baselines3 as sb3
    from torch.utils.flop_counter import FlopCounterMode

    from benchmarks.speed.peer_polar import OrdersForPeer, PolarPolicy

    experiment = _experiment()
    config, env = experiment.config, OrdersForPeer(experiment.make_env())
    rollout = config.nsteps * env.num_envs
    sizes = {"n_steps": config.nsteps, "batch_size": rollout // config.minibatches}
    model = sb3.PPO(PolarPolicy, env, config.lr, n_epochs=config.epochs, **sizes).learn(rollout)
    started = time.perf_counter()
    while (spent := time.perf_counter() - started) < SECONDS:
        model.learn(rollout, reset_num_timesteps=False)
    with FlopCounterMode(display=False) as counter:
        model.train()
    return {
        "rate": (model.num_timesteps - rollout) / spent,
        "weights": sum(each.numel() for each in model.policy.parameters()),
        "operations": counter.get_total_flops() / rollout,
    }


def _alone(measure: Callable[[], Figures], cores: int) -> Figures:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])  # The new process inherits it.
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(measure).result()
    finally:
        os.sched_setaffinity(0, allowed)


def with_orders() -> Iterator[tuple[str, float]]:
    turns = [[_alone(*each) for each in ((ours, 2), (ours, 1), (theirs, 2))] for _ in range(TURNS)]
    two, one, peer = (
        {name: statistics.median(turn[name] for turn in runs) for name in runs[0]}
        for runs in zip(*turns, strict=True)
    )
    assert two["weights"] == peer["weights"], "The networks differ"
    learning_rate = peer["operations"] * two["rate"] / two["learning"]
    yield "Ours on two cores, orders/s", two["rate"]
    yield "Ours on one core, orders/s", one["rate"]
    yield "Stable-Baselines3 on two cores, orders/s", peer["rate"]
    yield "Ours over Stable-Baselines3's", two["rate"] / peer["rate"]
    yield "Two cores over one", two["rate"] / one["rate"]
    for part in ("game", "acting", "learning"):
        yield f"Share of the time, {part}, %", 100 * two[part]
    yield "Weights, in each", two["weights"]
    yield "Learning's matrix products, GFLOP/s", learning_rate / 1e9
    yield "One large product on two cores, GFLOP/s", two["multiplying"] / 1e9
    yield "Learning's share of that rate, %", 100 * learning_rate / two["multiplying"]
    yield "Peak memory, MB", two["megabytes"]
