"""Run folders with made-up results."""

import json

HEADER = "steps,seconds,learner_score,script_score,eval_score,entropy,game,rules_version\n"
LOG = HEADER + "100,1.5,,,,2.5,simulator,1\n2000,12.125,3.25,20,4,1.5,simulator,1\n"
USUAL = {"map": "MoveToBeacon", "algorithm": "a2c", "network": "mlp", "lr": 0.001, "seed": 0}


def run(folder, log=LOG, result=None, rules=1, text="", **options):
    folder.mkdir(parents=True, exist_ok=True)
    stamp = {"game": "simulator", "rules_version": rules}
    config = {"format": 1, "options": USUAL | options, "scenario": {"text": text}} | stamp
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "progress.csv").write_bytes(log if isinstance(log, bytes) else log.encode())
    if result is not None:
        (folder / "evaluation.json").write_text(json.dumps(stamp | result))
    return folder


def log_of(*rows, rules=1):
    return HEADER + "".join(f"{x},{x / 10},{y},,,1,simulator,{rules}\n" for x, y in rows)


def team_log(*rows):
    """It always wins half of its training episodes. `rows` are (steps, seconds, test win rate)."""
    lines = (f"{steps},{seconds},10,0.5,{test}\n" for steps, seconds, test in rows)
    return "steps,seconds,learner_score,learner_win_rate,eval_win_rate\n" + "".join(lines)


def seeds(folder, values, metric="win_rate", **options):
    """A run for each value, which is the `metric` of its closing evaluation."""
    for seed, value in enumerate(values):
        run(folder / f"seed-{seed}", result={"mean": 10, metric: value}, seed=seed, **options)
    return str(folder)
