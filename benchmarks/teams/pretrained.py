"""Win rates of the teams that we ship: `python -m benchmarks.teams.pretrained [MAP ...]`.

Measures what has no result yet, or what is named, and rewrites the docs' table.
"""

import sys
from typing import Any

from benchmarks.records import Results, write_table
from benchmarks.teams.wins import EPISODES, percents
from sc2agents import evaluate
from sc2agents.run.checkpoint import Checkpoint, pretrained_path
from sc2agents.spec.smac_maps import TEAM_MAPS

MAPS = [name for name in TEAM_MAPS if pretrained_path(name).exists()]


def measure(name: str) -> dict[str, Any]:
    checkpoint = Checkpoint.load(pretrained_path(name))
    scores = evaluate(map=name, agent="pretrained", episodes=EPISODES, backend="sim")
    return {
        "win_rate": scores.win_rate,
        "algorithm": checkpoint.experiment.run.algorithm,
        "steps": checkpoint.state.counters.steps,
    }


def main(arguments: list[str]) -> None:
    results = Results("pretrained-teams")
    results.measure(MAPS, measure, arguments)
    rows = [
        [name, percents([each]), f"`{each['algorithm']}`", f"{each['steps'] / 1e6:.1f}"]
        for name in MAPS
        if (each := results.get(name))
    ]
    header = ["Team", "Simulator wins (%)", "Algorithm", "Million steps"]
    print(write_table("results.md", "pretrained-teams", header, rows))


if __name__ == "__main__":
    main(sys.argv[1:])
