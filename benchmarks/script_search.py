"""Searches the scripts' parameters: `python -m benchmarks.script_search [MAP...]`.

A cross-entropy search that starts from a script's `tuning`. Each round's candidates meet the same
episodes. It ends by scoring the start and the outcome on fresh ones. Copy a better one by hand.
"""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

import sc2agents.compat  # noqa: F401

# isort: split
from benchmarks.records import Results
from sc2agents.envs.interfaces import make_interface
from sc2agents.envs.sim import SimVecEnv
from sc2agents.errors import choose
from sc2agents.scripted import make_expert
from sc2agents.sim.scenarios import load_scenario
from sc2agents.threads import threads_for

ROUNDS = 5
FIRST_SPREAD = 0.3  # Of the logarithm of each parameter.
KEPT = 0.25  # The share of a round's candidates that the next one is drawn around.
CHECKING = 8  # The last comparison plays this many times a candidate's games.


class Budget(NamedTuple):
    candidates: int
    games: int  # For each candidate. With 1, they play side by side: each parameter is an array.


BUDGETS = {
    "CollectMineralShards": Budget(14, 32),
    "FindAndDefeatZerglings": Budget(14, 32),
    "DefeatRoaches": Budget(14, 64),
    "DefeatZerglingsAndBanelings": Budget(14, 64),
    "CollectMineralsAndGas": Budget(48, 1),
    "BuildMarines": Budget(32, 1),
}


def play(name: str, tuning: Any, games: int, seed: int) -> np.ndarray:
    """The score of each game's first episode."""
    scenario = load_scenario(name)
    interface = make_interface(scenario)
    expert, scores = make_expert(name, interface), np.full(games, np.nan)
    expert.tuning = tuning
    with SimVecEnv(scenario, interface, range(seed, seed + games), threads_for(games)) as env:
        observation, done = env.reset(), np.ones(games, bool)
        while np.isnan(scores).any():
            observation, _, done, info = env.step(expert.act(observation, done))
            for game in np.flatnonzero(done & np.isnan(scores)):
                scores[game] = info.scores[game]
    return scores


def search(name: str) -> dict[str, Any]:
    start = make_expert(name, make_interface(load_scenario(name))).tuning
    (candidates, games), random = BUDGETS[name], np.random.default_rng(0)
    centre, spread = np.log(start), np.full(len(start), FIRST_SPREAD)
    for seed in range(1000, 1000 * (ROUNDS + 1), 1000):
        points = centre + spread * random.standard_normal((candidates, len(start)))
        if games == 1:
            scores = play(name, start._make(np.exp(points).T), candidates, seed)
        else:
            scores = [play(name, start._make(each), games, seed).mean() for each in np.exp(points)]
        best = points[np.argsort(scores)[-math.ceil(KEPT * candidates) :]]
        centre, spread = best.mean(axis=0), (spread + best.std(axis=0)) / 2
        print(f"{name}: the round's best is {max(scores):.1f} (simulator)", flush=True)
    found = start._make(float(f"{value:.3g}") for value in np.exp(centre))
    return {
        label: {"tuning": each._asdict(), "score": play(name, each, CHECKING * games, 10**5).mean()}
        for label, each in (("start", start), ("found", found))
    }


def main(chosen: list[str]) -> None:
    results = Results("script_search")
    names = [choose("map", name, BUDGETS) for name in chosen]
    for name in names or [name for name in BUDGETS if not results.get(name)]:
        results.keep(name, search(name))
        print(name, results.get(name), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
