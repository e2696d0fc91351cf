import pytest

from benchmarks.fidelity.stage import Kind, Stage
from sc2agents.sim.enums import ENEMY, NEUTRAL, Alert, Command
from tests.sim.staging import arena


def test_the_economy_raises_each_alert_once():
    stage = Stage("BuildMarines")
    stage.game["minerals"] = 1000
    base, worker = stage.add(Kind.CommandCenter, 30.5, 27.5), stage.add(Kind.SCV, 27, 27.5)
    stage.order(
        [worker], Command.GATHER, stage.add(Kind.MineralField, 24, 27.5, NEUTRAL, contents=5)
    )
    stage.order([base], Command.TRAIN_SCV)
    stage.order([stage.add(Kind.SCV, 35, 30)], Command.BUILD_SUPPLY_DEPOT, (37, 28))
    stage.run(100)
    assert stage.games.take_alerts() == [Alert.MineralsExhausted]
    stage.run(500)
    assert stage.games.take_alerts() == [Alert.BuildingComplete, Alert.TrainWorkerComplete]
    assert stage.games.take_alerts() == []


@pytest.mark.parametrize(
    ("kind", "x", "alerts"),
    [
        (Kind.SCV, 32, []),
        (Kind.SCV, 56, [Alert.UnitUnderAttack]),
        (Kind.SupplyDepot, 56, [Alert.BuildingUnderAttack]),
    ],
)
def test_an_attack_raises_an_alert_only_off_the_screen_and_not_at_each_hit(kind, x, alerts):
    stage = arena(field="size = [64, 64]\ntime_limit = 600\n")
    stage.game["camera_x"] = stage.game["camera_y"] = 32
    stage.add(kind, x, 32)
    stage.add(Kind.Marine, x + 3, 32, ENEMY)
    stage.run(30)
    assert stage.games.take_alerts() == alerts
    stage.run(30)
    assert stage.games.take_alerts() == []
