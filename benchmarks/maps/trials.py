"""The runs. Each is one command."""

from benchmarks.learning.trials import SHARDS, Trial
from benchmarks.records import ROOT
from sc2agents.spec.minigames import MINI_GAMES

FOLDER = ROOT / "runs" / "benchmarks"
_IMITATION_ALONE = "--rl_weight 0 --imitation_fraction 1000 --label_noise 0 --eval_every 10000000"
_RECORD, _RECORD_ALONE = "--preset record", "--preset record --teacher none"

# With the map's script as teacher.
DEFAULTS = {
    **{
        name: Trial(f"--map {name}" + " --episodes 1000" * (name == "MoveToBeacon"))
        for name in MINI_GAMES
    },
    **{f"CollectMineralShards-{seed}": Trial(SHARDS, seed) for seed in (2, 3)},
    "DefeatRoaches-imitation": Trial(f"--map DefeatRoaches {_IMITATION_ALONE} --timesteps 800000"),
}
# What follows `--map NAME` to make the pretrained agents.
PRETRAINING = {
    "MoveToBeacon": "",
    "CollectMineralShards": f"{_RECORD} --network polar-routes",
    "FindAndDefeatZerglings": "",
    "DefeatRoaches": f"{_RECORD} --actions orders",
    "DefeatZerglingsAndBanelings": f"{_RECORD_ALONE} --init_from pretrained",
    "CollectMineralsAndGas": _RECORD,
    "BuildMarines": _RECORD,
}
