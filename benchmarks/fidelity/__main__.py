"""Measures every row and rewrites the tables in docs/fidelity.md. Takes a few minutes.

Name groups to measure only those. Rows that are not measured keep their stored figures.
"""

import sys

from benchmarks.fidelity import (
    banelings,
    battle,
    frames,
    pickups,
    policies,
    recordings,
    smac_episodes,
    timings,
)
from benchmarks.fidelity.rows import Row
from benchmarks.records import Results, write_table

WITHOUT_RECORDINGS = {
    "random": policies.random_play,
    "scripted": policies.scripted_play,
    "banelings": banelings.recorded_episode,
    "timings": timings.timings,
}
WITH_RECORDINGS = {
    "frames": frames.redrawn_frames,
    "battle": battle.recorded_battle,
    "pickups": pickups.pickups,
    "smac_episodes": smac_episodes.recorded_steps,
}


def main(chosen: list[str]) -> None:
    results, groups = Results("fidelity"), WITHOUT_RECORDINGS | WITH_RECORDINGS
    lines: dict[bool, list[list[str]]] = {False: [], True: []}
    if set(chosen) - set(groups):
        sys.exit(f"The groups are: {', '.join(groups)}.")
    for name, measure in groups.items():
        skipped = name in WITH_RECORDINGS and not recordings.are_present()
        if skipped:
            print(f"Skipping {name}: {recordings.VARIABLE} is not set.")
        elif name in chosen or not chosen:
            print(f"Measuring {name}.", flush=True)
            results.keep(name, [row._asdict() for row in measure()])
        for row in (Row(**stored) for stored in results.get(name) or []):
            verdict = ("yes" if row.holds else "**no**") + (
                " (skipped: figure kept)" if skipped else ""
            )
            lines[row.fitted].append([row.what, row.real, row.simulated, row.allowed, verdict])
    header = ["Check", "Real game", "Simulator", "Allowed", "Holds"]
    for table, fitted in ("independent", False), ("fitted", True):
        print(write_table("fidelity.md", table, header, lines[fitted]))


if __name__ == "__main__":
    main(sys.argv[1:])
