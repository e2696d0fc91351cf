"""The memory that a full replay takes, on the maps with plain and with busy pictures."""

from collections.abc import Iterator

import numpy as np
import psutil

from sc2agents.training.resolving import new_config
from sc2agents.training.task import make_learner, task_of

TRANSITIONS = 100_000


def replay_memory() -> Iterator[tuple[str, float]]:
    kept = []  # Or the second map would reuse the first one's memory.
    for name in ("CollectMineralShards", "BuildMarines"):
        options = {"map": name, "backend": "sim", "resolution": 32, "network": "mlp"}
        options |= {"num_agents": 128, "num_scripts": 0, "buffer_size": TRANSITIONS}
        config = new_config(options | {"algorithm": "deepq", "learning_starts": 2 * TRANSITIONS})
        task = task_of(config)
        learner = make_learner(config, task.interface, np.random.default_rng(0))
        kept.append(learner)
        from sc2agents.training.drivers import open_driver

        with open_driver(config, task, learner, 0) as driver:
            steps = driver.advance(0.0)[0].steps  # Compiling is not part of the figure.
            before = psutil.Process().memory_info().rss
            while steps < TRANSITIONS:
                steps += driver.advance(0.0)[0].steps
            megabytes = (psutil.Process().memory_info().rss - before) / 1e6
        yield f"{name}: growth over {TRANSITIONS:,} transitions at 32 pixels, MB", megabytes
