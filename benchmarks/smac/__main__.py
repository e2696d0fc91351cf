"""`python -m benchmarks.smac [NAME ...]` measures what has no result yet, or what is named.

It needs oxwhirl/smac at d6aab33 to be importable. The speeds, which are named by their maps, also
need `speed.PEER_VARIABLE`, and are for one core: use `taskset -c 0`.
"""

import sys
from functools import partial

from benchmarks.records import Results, write_table
from benchmarks.smac import equality, speed

MEASUREMENTS = {
    **{name: partial(speed.measure, name) for name in speed.MAPS},
    **{f"smacv2_{units}_units": partial(speed.measure_v2, units) for units in speed.V2_SIZES},
    "equality": lambda: {name: equality.compare(*trial) for name, trial in equality.TRIALS.items()},
}


def write_speeds(results: Results) -> None:
    pairs = ("batched", "smax"), ("batched", "smac"), ("class", "smac")
    rows = [
        [name, *(f"{kept[key]:,.0f}" for key in ("batched", "smax", "class", "smac"))]
        + [f"{kept[ours] / kept[theirs]:,.1f}" for ours, theirs in pairs]
        + [f"{kept['kilobytes_1000']:.0f}, {kept['kilobytes_10000']:.0f}"]
        for name in speed.MAPS
        if (kept := results.get(name))
    ]
    header = [
        "Map", "Batched", "SMAX", "Our class", "SMAC on our server", "Batched over SMAX",
        "Batched over SMAC", "Class over SMAC", "kB a game, of 1,000 and 10,000",
    ]  # fmt: skip
    print(write_table("results.md", "smac", header, rows))


def write_v2_speeds(results: Results) -> None:
    rows = []
    for units in speed.V2_SIZES:
        if kept := results.get(f"smacv2_{units}_units"):
            rates = [kept[key] for key in (*speed.RACES, "smax")]
            slowest = f"{min(rates[:-1]) / rates[-1]:.1f}"
            rows.append([f"{units}_vs_{units}", *(f"{each:,.0f}" for each in rates), slowest])
    header = ["Size", *map(str.capitalize, speed.RACES), "SMAX", "Our slowest over SMAX"]
    print(write_table("results.md", "smacv2", header, rows))


def main(arguments: list[str]) -> None:
    results = Results("smac")
    with equality.our_server():
        results.measure(MEASUREMENTS, lambda name: MEASUREMENTS[name](), arguments)
    write_speeds(results)
    write_v2_speeds(results)
    if compared := results.get("equality"):
        equality.write_summary("fidelity.md", "equality", compared, equality.EPISODES)


if __name__ == "__main__":
    main(sys.argv[1:])
