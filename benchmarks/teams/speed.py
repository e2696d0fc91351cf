"""QMIX beside JaxMARL's, like for like: `taskset -c 0 python -m benchmarks.teams.speed`.

Both play 16 games for 128 steps between updates, have a GRU of 64 and a mixer of 32, replay 4,096
steps in each gradient step, and 16 for each that they play.

It needs a checkout of FLAIROx/JaxMARL at c793d09 in `SC2AGENTS_JAXMARL`, and a Python with its
Q-learning's needs in `SC2AGENTS_JAXMARL_PYTHON`.
"""

import os
import subprocess
from pathlib import Path

from benchmarks.records import Results, write_table
from benchmarks.smac.speed import PEER_VARIABLE
from sc2agents.run.resolve import resolve

MAPS = ("3m", "5m_vs_6m")
BATCH_STEPS, REPLAY_RATIO, SECONDS = 4096, 16, 20


def _learner(map_name: str, **options: int):
    """It plays at random throughout, so that episodes keep their length."""
    at_random = {"map": map_name, "preset": "pymarl", "exploration_final_eps": 1.0, "seed": 1}
    as_theirs = {"optimizer": "adam", "backend": "sim", "nsteps": 128}
    experiment = resolve(at_random | as_theirs | options)[0]
    return experiment.make_algorithm(experiment.make_env())


def ours(map_name: str) -> dict[str, float]:
    with _learner(map_name, episodes_per_update=10**6) as player:
        counters = player.learn(10_000).counters
        length = counters.steps / (counters.episodes + player.env.num_envs / 2)
    played = round(BATCH_STEPS / REPLAY_RATIO / length)
    with _learner(
        map_name, batch_episodes=played * REPLAY_RATIO, episodes_per_update=played
    ) as qmix:
        counters, steps = qmix.learn(2 * BATCH_STEPS).counters, 0
        started = counters.seconds
        while counters.seconds < started + SECONDS:
            before = counters.seconds
            qmix.iterate()
            steps += qmix.activity.steps * (counters.seconds > before)  # Unless it compiled.
        rate = steps / (counters.seconds - started)
    return {"ours": round(rate), "our_batch_steps": round(played * REPLAY_RATIO * length)}


def theirs(map_name: str) -> dict[str, float]:
    script = Path(__file__).with_name("qmix_peer.py")
    command = [os.environ[PEER_VARIABLE], script, os.environ["SC2AGENTS_JAXMARL"], map_name]
    environment = {name: value for name, value in os.environ.items() if name != "XLA_FLAGS"}
    printed = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, env=environment
    )
    return {"jaxmarl": round(float(printed.stdout.split()[-1]))}


def main() -> None:
    results, rows = Results("team-speed"), []
    for name in MAPS:
        if not results.get(name):
            results.keep(name, ours(name) | theirs(name))
        kept = results.get(name)
        rows.append([name, kept["ours"], kept["jaxmarl"], f"{kept['ours'] / kept['jaxmarl']:.2f}"])
    print(write_table("results.md", "team-speed", ["Map", "Ours", "JaxMARL", "Ratio"], rows))


if __name__ == "__main__":
    main()
