"""Published mean scores on the real game, to set ours beside."""

from typing import NamedTuple


class Published(NamedTuple):
    sc2le: int  # The best agent in table 1 of arXiv 1708.04782.
    # By a person in that table, or by the relational agent of arXiv 1806.01830. On BuildMarines,
    # by the script of ccr-cheng/DQN-Agents-Pysc2-BuildMarines, as its README reports.
    best_known: int


PUBLISHED = {
    "MoveToBeacon": Published(26, 28),
    "CollectMineralShards": Published(104, 196),
    "FindAndDefeatZerglings": Published(49, 62),
    "DefeatRoaches": Published(101, 303),
    "DefeatZerglingsAndBanelings": Published(96, 736),
    "CollectMineralsAndGas": Published(3978, 7566),
    "BuildMarines": Published(6, 160),
}
