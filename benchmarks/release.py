"""This checkout's training beside another's: `python -m benchmarks.release OTHER_CHECKOUT`.

They take turns at the same commands, and the medians count. It needs a quiet machine.
"""

import csv
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.learning.running import watch
from benchmarks.records import ROOT, Results, write_table

TURNS = 2
RUNS = {
    "fullyconv-fast": "--algorithm a2c --timesteps 20000",
    "entity": "--network entity --timesteps 70000",
}
_BRIEF = "--map CollectMineralShards --backend sim --seed 1 --episodes 1 --eval_every 1000000000"
_COMPILE = "eval --map MoveToBeacon --backend sim --agent random --episodes 1"


def _command(checkout: Path, flags: str) -> list[str]:
    return [sys.executable, str(checkout / "run_agents.py"), *flags.split()]


def _measure(checkout: Path, flags: str) -> tuple[float, float]:
    """Samples a second after the first update, and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        command = _command(checkout, f"{_BRIEF} {flags} --nosave_replay")
        peak = watch([*command, "--run_dir", folder], PYTHONPATH=str(checkout))["peak_megabytes"]
        with Path(folder, "progress.csv").open() as file:
            rows = list(csv.DictReader(file))[1:]
    return statistics.median(float(row["steps_per_second"]) for row in rows), peak


def main(other: Path) -> None:
    results, rows = Results("release"), []
    for checkout in (ROOT, other):
        subprocess.run(_command(checkout, _COMPILE), check=True)
    for network, flags in RUNS.items():
        turns = results.get(network) or []
        while len(turns) < TURNS:
            turns.append([*_measure(ROOT, flags), *_measure(other, flags)])
            results.keep(network, turns)
        speed, peak, their_speed, their_peak = map(statistics.median, zip(*turns, strict=True))
        figures = (f"{each:,.0f}" for each in (speed, their_speed, peak, their_peak))
        rows.append([f"`{network}`", *figures, f"{speed / their_speed:.2f}"])
    header = ["Network", "Samples/s", "0.1.0's", "Peak MB", "0.1.0's", "Speed over 0.1.0's"]
    print(write_table("results.md", "release", header, rows))


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1], "run_agents.py").is_file():
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
