"""The memory that a full replay takes, on the maps with the plainest and the busiest pictures."""

import tracemalloc
from collections.abc import Iterator

import numpy as np

from sc2agents.training.resolving import new_config
from sc2agents.training.task import make_learner, task_of

TRANSITIONS = 100_000


def replay_memory() -> Iterator[tuple[str, float]]:
    for name, layers in (("CollectMineralShards", "map"), ("BuildMarines", "all")):
        options = {"map": name, "layers": layers, "backend": "sim", "resolution": 32}
        options |= {"network": "mlp"}
        config = new_config(options | {"algorithm": "deepq", "learning_starts": 2 * TRANSITIONS})
        task = task_of(config)
        learner = make_learner(config, task.interface, np.random.default_rng(0))
        from sc2agents.training.drivers import open_driver

        with open_driver(config, task, learner, 0) as driver:
            with task.open(range(config.games)) as env:  # Compiling is not part of the figure.
                learner.agent(0, greedy=True).act(env.reset(), None)
            tracemalloc.start()
            steps = 0
            while steps < TRANSITIONS:
                steps += driver.advance(0.0)[0].steps
            megabytes = tracemalloc.get_traced_memory()[0] / 1e6
            tracemalloc.stop()
        yield (
            f"{name}, `--layers {layers}`: {TRANSITIONS:,} transitions at 32 pixels, MB",
            megabytes,
        )
