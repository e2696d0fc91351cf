"""QMIX and IPPO beside JaxMARL's, like for like: `taskset -c 0 python -m benchmarks.teams.speed`.

Both QMIXs play 16 games for 128 steps between updates, have a GRU of 64 and a mixer of 32, replay
4,096 steps in each gradient step, and 16 for each that they play. Both IPPOs play 128 games for 16
steps, have a GRU of 64 and a layer in each head, and take 4 epochs of 4 minibatches.

It needs a checkout of FLAIROx/JaxMARL at c793d09 in `SC2AGENTS_JAXMARL`, and a Python with its
baselines' needs in `SC2AGENTS_JAXMARL_PYTHON`.
"""

import os
import subprocess
import sys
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


def our_qmix(map_name: str) -> dict[str, float]:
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


def our_ippo(map_name: str) -> dict[str, float]:
    from benchmarks.teams.peer_network import AsTheirs

    sizes = {"num_envs": 128, "nsteps": 16, "epochs": 4, "minibatches": 4, "num_shards": 1}
    options = {"map": map_name, "algorithm": "ippo", "network": AsTheirs, "backend": "sim"}
    experiment = resolve(options | sizes | {"seed": 1})[0]
    with experiment.make_algorithm(experiment.make_env()) as ippo:
        counters = ippo.learn(4096).counters
        steps, seconds = counters.steps, counters.seconds
        ippo.learn(minutes=(seconds + SECONDS / 2) / 60)
    return {"ours": round((counters.steps - steps) / (counters.seconds - seconds))}


def theirs(algorithm: str, map_name: str) -> dict[str, float]:
    script, checkout = Path(__file__).with_name("jaxmarl_peer.py"), os.environ["SC2AGENTS_JAXMARL"]
    command = [os.environ[PEER_VARIABLE], script, checkout, algorithm, map_name]
    environment = {name: value for name, value in os.environ.items() if "XLA_FLAGS" not in name}
    printed = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, env=environment
    )
    return {"jaxmarl": round(float(printed.stdout.split()[-1]))}


OURS = {"qmix": our_qmix, "ippo": our_ippo}
TRIALS = {f"{algorithm}-{name}": (algorithm, name) for algorithm in OURS for name in MAPS}


def measure(name: str) -> dict[str, float]:
    algorithm, map_name = TRIALS[name]
    return OURS[algorithm](map_name) | theirs(algorithm, map_name)


def main(arguments: list[str]) -> None:
    results, rows = Results("team-speed"), []
    results.measure(TRIALS, measure, arguments)
    for name, (algorithm, map_name) in TRIALS.items():
        if result := results.get(name):
            rates = result["ours"], result["jaxmarl"]
            rows.append([f"`{algorithm}`", map_name, *rates, f"{rates[0] / rates[1]:.2f}"])
    header = ["Algorithm", "Map", "Ours", "JaxMARL", "Ratio"]
    print(write_table("results.md", "team-speed", header, rows))


if __name__ == "__main__":
    main(sys.argv[1:])
