"""Shows whether a change to the code alters what is learned, or how fast.

    python -m benchmarks.repeatability before.json                       # Before the change,
    python -m benchmarks.repeatability after.json --against before.json  # and after it.

Each algorithm and network makes a short seeded run through `sc2agents.train`. The file keeps a
digest of its last weights, and the CPU time of its median update. Digests are comparable only on
one machine, with the same libraries and rules. The simulator plays all maps.
"""

import argparse
import contextlib
import hashlib
import io
import json
import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import sc2agents

_CARTPOLE = {"env": "CartPole-v1", "timesteps": 12_000}
_ONE_WORKER = _CARTPOLE | {"num_workers": 1}  # With more, a run depends on timing.
_MAP = {"backend": "sim", "save_replay": False}
_BEACON = _MAP | {"map": "MoveToBeacon", "resolution": 16, "timesteps": 5000}
_ALONE = _MAP | {"teacher": "none", "num_agents": 64, "timesteps": 30_000}
_TEAM = _MAP | {"map": "3m", "timesteps": 40_000}
_TEAM_Q = _TEAM | {"timesteps": 12_000}
RUNS: dict[str, dict[str, Any]] = {
    "a2c": _BEACON | {"algorithm": "a2c"},
    "ppo-polar": _ALONE | {"map": "DefeatRoaches"},
    "ppo-polar-routes": _ALONE | {"map": "CollectMineralShards", "network": "polar-routes"},
    "ppo-entity": _MAP | {"map": "CollectMineralShards", "timesteps": 25_000},
    "ppo-lstm": _BEACON | {"algorithm": "ppo", "network": "fullyconv-lstm", "timesteps": 1000},
    "ppo-continuous": {"env": "Pendulum-v1", "algorithm": "ppo", "timesteps": 12_000},
    "acktr": _CARTPOLE | {"algorithm": "acktr"},
    "a3c": _ONE_WORKER | {"algorithm": "a3c"},
    "impala": _ONE_WORKER | {"algorithm": "impala", "max_lag": 0},
    "async-q": _ONE_WORKER | {"algorithm": "async-q"},
    "deepq": _BEACON | {"algorithm": "deepq", "network": "mlp"},
    "deepq-4way": _BEACON | {"algorithm": "deepq-4way", "network": "mlp"},
    "mappo": _TEAM | {"algorithm": "mappo"},
    "ippo-self-play": _TEAM | {"algorithm": "ippo", "network": "mlp", "opponent": "self"},
    "qmix-rnn": _TEAM_Q | {"algorithm": "qmix", "network": "rnn"},
    "vdn": _TEAM_Q | {"algorithm": "vdn", "network": "mlp"},
    "iql": _TEAM_Q | {"algorithm": "iql", "network": "mlp"},
}


class Measured(Exception):  # noqa: N818
    """Ends a run before its closing evaluation."""


def measure(options: dict[str, Any]) -> dict[str, Any]:
    """Returns the digest of the run's last weights, and its median update's CPU time."""
    clock, digest = [], hashlib.sha256()

    class Recorder(sc2agents.Callback):
        def on_update(self, algorithm: sc2agents.Algorithm, metrics: dict[str, float]) -> None:
            clock.append(time.process_time())
            if algorithm.progress == 1:
                for name, array in sorted(algorithm.get_weights().items()):
                    digest.update(name.encode() + array.tobytes())
                raise Measured

    quiet = {"log": "stdout", "eval_every": 10**9, "eval_episodes": 1, "save_every": 10**6}
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.suppress(Measured),
    ):
        sc2agents.train(**options, **quiet, seed=1, run_dir=folder, callbacks=[Recorder()])
    seconds = statistics.median(after - before for before, after in pairwise(clock))
    return {"weights": digest.hexdigest()[:16], "cpu_ms_per_update": round(1000 * seconds, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="The JSON file to write.")
    parser.add_argument("--against", type=Path, help="An earlier file to compare with.")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    arguments = parser.parse_args()
    earlier = json.loads(arguments.against.read_text()) if arguments.against else {}
    results = {}
    for name in arguments.runs:
        results[name] = now = measure(RUNS[name])
        arguments.out.write_text(json.dumps(results, indent=1) + "\n")
        line = f"{name:18} {now['weights']} {now['cpu_ms_per_update']:8.2f} ms"
        if before := earlier.get(name):
            verdict = "the same" if now["weights"] == before["weights"] else "DIFFERENT"
            ratio = now["cpu_ms_per_update"] / before["cpu_ms_per_update"]
            line += f"  {verdict}, in {ratio:.2f} times the CPU time"
        print(line, flush=True)


if __name__ == "__main__":
    main()
