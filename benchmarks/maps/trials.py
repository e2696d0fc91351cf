"""The runs. Each is one command, and keeps its folder for the comparisons that follow."""

from benchmarks.learning.trials import Trial
from benchmarks.records import ROOT

FOLDER = ROOT / "runs" / "benchmarks"
SHARDS = "CollectMineralShards"
REQUIRED = {
    "MoveToBeacon": 25.5,
    SHARDS: 145,
    "FindAndDefeatZerglings": 50,
    "DefeatRoaches": 150,
    "DefeatZerglingsAndBanelings": 200,
    "CollectMineralsAndGas": 5500,
    "BuildMarines": 120,
}
# Imitation levels off within these steps, so it gets no more. It is run where the
# learner has passed its script.
IMITATION_STEPS = {
    "DefeatRoaches": 800_000,
    "DefeatZerglingsAndBanelings": 400_000,
    "BuildMarines": 300_000,
}
_ALONE = "--rl_weight 0 --imitation_fraction 1000 --label_noise 0 --eval_every 10000000"

TRIALS = {
    **{
        name: Trial(f"--map {name}" + " --episodes 1000" * (name == "MoveToBeacon"), required)
        for name, required in REQUIRED.items()
    },
    **{f"{SHARDS}-{seed}": Trial(f"--map {SHARDS}", REQUIRED[SHARDS], seed) for seed in (2, 3)},
    f"{SHARDS}-without-script": Trial(f"--map {SHARDS} --num_scripts 0 --timesteps 1500000", None),
    **{
        f"{name}-imitation": Trial(f"--map {name} {_ALONE} --timesteps {steps}", None)
        for name, steps in IMITATION_STEPS.items()
    },
}
