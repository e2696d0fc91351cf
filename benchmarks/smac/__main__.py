"""`python -m benchmarks.smac equality|equality_v2|speed` measures what has no result yet.

`equality_v2` needs oxwhirl/smacv2 at 577ab5a to be importable, and the others oxwhirl/smac at
d6aab33. Speed also needs `speed.PEER_VARIABLE`, and is for one core: run it under `taskset -c 0`.
"""

import sys
from functools import partial
from types import ModuleType

from benchmarks.records import Results, write_table
from benchmarks.smac import equality, equality_v2, speed
from sc2agents.envs.sc2.installation import allow_unparsed_flags, prepare_backend, simulator_as_game


def compare(check: ModuleType, key: str, page: str, results: Results) -> None:
    kept = results.get(key) or {}
    for name, trial in check.TRIALS.items():
        if name not in kept:
            kept[name] = check.compare(*trial)
            results.keep(key, kept)
    steps, wins = (sum(each[name] for each in kept.values()) for name in ("steps", "wins"))
    worst = max(each["largest_difference"] for each in kept.values())
    header = ["Maps and arguments", "Episodes", "Won", "Steps", "Largest difference"]
    row = [len(kept), len(kept) * check.EPISODES, wins, f"{steps:,}", f"{worst:.0e}"]
    print(write_table(page, key, header, [row]))


def time_all(results: Results) -> None:
    rows = []
    for name in speed.MAPS:
        if not results.get(name):
            results.keep(name, {key: round(value, 1) for key, value in speed.measure(name).items()})
        kept = results.get(name)
        pairs = ("batched", "smax"), ("batched", "smac"), ("class", "smac")
        rows.append(
            [name, *(f"{kept[key]:,.0f}" for key in ("batched", "smax", "class", "smac"))]
            + [f"{kept[ours] / kept[theirs]:,.1f}" for ours, theirs in pairs]
            + [f"{kept['kilobytes_1000']:.0f}, {kept['kilobytes_10000']:.0f}"]
        )
    header = [
        "Map", "Batched", "SMAX", "Our class", "SMAC on our server", "Batched over SMAX",
        "Batched over SMAC", "Class over SMAC", "kB a game, of 1,000 and 10,000",
    ]  # fmt: skip
    print(write_table("results.md", "smac", header, rows))
    rows = []
    for units in speed.V2_SIZES:
        if not results.get(name := f"smacv2_{units}_units"):
            results.keep(name, speed.measure_v2(units))
        rates = [results.get(name)[key] for key in (*speed.RACES, "smax")]
        slowest = f"{min(rates[:-1]) / rates[-1]:.1f}"
        rows.append([f"{units}_vs_{units}", *(f"{each:,.0f}" for each in rates), slowest])
    header = ["Size", *map(str.capitalize, speed.RACES), "SMAX", "Our slowest over SMAX"]
    print(write_table("results.md", "smacv2", header, rows))


COMMANDS = {
    "equality": partial(compare, equality, "equality", "fidelity.md"),
    "equality_v2": partial(compare, equality_v2, "equality_v2", "smacv2.md"),
    "speed": time_all,
}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    allow_unparsed_flags()
    with simulator_as_game():
        prepare_backend("sc2")
        COMMANDS[sys.argv[1]](Results("smac"))
