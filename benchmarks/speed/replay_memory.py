"""The memory that a full replay takes, on the maps with plain and with busy pictures."""

from collections.abc import Iterator

import psutil

from sc2agents import DeepQ, DeepQConfig, make_env

TRANSITIONS = 100_000


def replay_memory() -> Iterator[tuple[str, float]]:
    kept = []  # Or the second map would reuse the first one's memory.
    for name in ("CollectMineralShards", "BuildMarines"):
        config = DeepQConfig(buffer_size=TRANSITIONS, learning_starts=2 * TRANSITIONS)
        with DeepQ(make_env(name, 128, backend="sim"), "mlp", config) as deepq:
            kept.append(deepq)
            deepq.iterate()  # Compiling is not part of the figure.
            before = psutil.Process().memory_info().rss
            deepq.learn(TRANSITIONS)
            megabytes = (psutil.Process().memory_info().rss - before) / 1e6
        yield f"{name}: growth over {TRANSITIONS:,} transitions at 32 pixels, MB", megabytes
