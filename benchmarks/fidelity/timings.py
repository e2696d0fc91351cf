"""Rates and durations. The real figures are from replays and from AceAtDev/rts-cc2."""

from collections.abc import Iterator

import numpy as np

from benchmarks.fidelity.rows import Row, fitted, near
from benchmarks.fidelity.stage import Kind, Stage
from sc2agents.sim.enums import NEUTRAL, Command, Task

TOLERANCE = 0.03


def _mining_rate(workers: int, seed: int) -> float:
    stage = Stage("BuildMarines", seed, empty=False)
    for spare in stage.all(Kind.SCV)[workers:]:
        spare["health"], stage.game["casualties"] = 0, True
    stage.run(800)
    before = int(stage.game["minerals"])
    stage.run(6400)
    return (stage.game["minerals"] - before) / 400


def _build_time(kind: Kind, command: Command) -> int:
    stage = Stage("BuildMarines")
    stage.game["minerals"] = 1000
    stage.add(Kind.SupplyDepot, 40, 22)
    existing = len(stage.all(kind))
    stage.order([stage.add(Kind.SCV, 30, 30)], command, (36, 28))
    stage.run_until(lambda: len(stage.all(kind)) > existing)
    return stage.run_until(lambda: stage.all(kind)[-1]["finished"])


def _training_interval(producer: Kind, command: Command, product: Kind) -> int:
    stage = Stage("BuildMarines")
    stage.game["minerals"] = 1000
    stage.add(Kind.SupplyDepot, 40, 22)
    building = stage.add(producer, 30.5, 27.5)
    for _ in range(2):
        stage.order([building], command)
    stage.run_until(lambda: len(stage.all(product)) == 1)
    return stage.run_until(lambda: len(stage.all(product)) == 2)


def _walk(kind: Kind) -> int:
    stage = Stage("CollectMineralsAndGas")
    unit = stage.add(kind, 25, 28)
    stage.order([unit], Command.MOVE, (35, 28))
    return stage.run_until(lambda: unit["order"]["task"] == Task.IDLE)


def _walk_home() -> int:
    stage = Stage("CollectMineralsAndGas")
    stage.add(Kind.CommandCenter, 30.5, 27.5)
    worker = stage.add(Kind.SCV, 27, 27.5)
    stage.order([worker], Command.GATHER, stage.add(Kind.MineralField, 24, 27.5, NEUTRAL))
    stage.run_until(lambda: worker["cargo"] and not worker["pause_left"])
    return stage.run_until(lambda: not worker["cargo"])


def timings() -> Iterator[Row]:
    def loops(what: str, real: int, simulated: int) -> Row:
        return near(f"Loops to {what}", real, simulated, TOLERANCE)

    for workers, real in ((11, 7.50), (12, 8.13)):
        rate = np.mean([_mining_rate(workers, seed) for seed in range(16)])
        what = f"BuildMarines: minerals per 16 loops from {workers} SCVs"
        yield from fitted(near(what, real, rate, TOLERANCE, digits=2))
    marines = _training_interval(Kind.Barracks, Command.TRAIN_MARINE, Kind.Marine)
    workers = _training_interval(Kind.CommandCenter, Command.TRAIN_SCV, Kind.SCV)
    yield from fitted(
        loops("train the next Marine", 399, marines),
        loops("train the next SCV", 271, workers),
        loops("carry a load home from a field 6.5 away", 26, _walk_home()),
    )
    depot = _build_time(Kind.SupplyDepot, Command.BUILD_SUPPLY_DEPOT)
    yield loops("build a Supply Depot", 480, depot)
    yield loops("build a Barracks", 1040, _build_time(Kind.Barracks, Command.BUILD_BARRACKS))
    yield loops("walk 10 units, Marine", 73, _walk(Kind.Marine))
    yield loops("walk 10 units, SCV", 74, _walk(Kind.SCV))
