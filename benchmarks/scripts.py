"""Scores each map's script that has no result yet, or those named, and rewrites the docs' table."""

import math
import sys

from benchmarks.records import Results, write_table
from sc2agents import evaluate
from sc2agents.errors import choose

# The best agent's mean in table 1 of arXiv 1708.04782, on the real game.
SC2LE = {
    "MoveToBeacon": 26,
    "CollectMineralShards": 104,
    "FindAndDefeatZerglings": 49,
    "DefeatRoaches": 101,
    "DefeatZerglingsAndBanelings": 96,
    "CollectMineralsAndGas": 3978,
    "BuildMarines": 6,
}


def main(chosen: list[str]) -> None:
    results, rows = Results("scripts"), []
    again = {choose("map", name, SC2LE) for name in chosen}
    for name, published in SC2LE.items():
        if name in again or not results.get(name):
            episodes = 1000 if name == "MoveToBeacon" else 100
            scores = evaluate(map=name, agent="scripted", backend="sim", episodes=episodes)
            results.keep(name, scores.as_dict() | {"scores": None})
        kept = results.get(name)
        error = kept["std"] / math.sqrt(kept["episodes"])
        rows.append([name, f"{kept['mean']:.1f} ± {error:.1f}", published])
    header = ["Map", "Script, simulator", "Best SC2LE agent, real game"]
    print(write_table("results.md", "scripts", header, rows))


if __name__ == "__main__":
    main(sys.argv[1:])
