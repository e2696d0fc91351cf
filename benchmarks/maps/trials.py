"""The runs that make the pretrained agents."""

_RECORD, _RECORD_ALONE = "--preset record", "--preset record --teacher none"

# What follows `--map NAME`.
PRETRAINING = {
    "MoveToBeacon": "",
    "CollectMineralShards": f"{_RECORD} --network polar-routes",
    "FindAndDefeatZerglings": "",
    "DefeatRoaches": f"{_RECORD} --actions orders",
    "DefeatZerglingsAndBanelings": f"{_RECORD_ALONE} --init_from pretrained",
    "CollectMineralsAndGas": _RECORD,
    "BuildMarines": _RECORD,
}
