import numpy as np
import pytest
from pysc2.lib.features import Player

from benchmarks.fidelity.stage import Kind, Stage
from sc2agents.sim.enums import NEUTRAL, Command, Result, Task
from sc2agents.sim.state import MAX_UNITS
from tests.sim.staging import FIELD, MARINE, kill, place, task


@pytest.fixture
def stage():
    stage = Stage("CollectMineralsAndGas", empty=False)
    stage.run(1)
    return stage


def test_the_start_is_as_recorded(stage):
    assert stage.observe()["player"].tolist() == [1, 50, 0, 12, 15, 0, 12, 12, 0, 0, 0]


def test_a_load_of_minerals_moves_from_the_field_to_the_bank_and_the_score(stage):
    worker, field = stage.all(Kind.SCV)[0], stage.all(Kind.MineralField)[0]
    stage.order([worker], Command.GATHER, field)
    stage.run_until(lambda: stage.game["score"])
    assert (field["contents"], stage.game["minerals"], stage.game["score"]) == (1795, 55, 5)


def test_a_reset_leaves_less_in_the_fields(stage):
    stage.games.restart()
    assert {field["contents"] for field in stage.all(Kind.MineralField)} == {1500}


def test_a_refinerys_builder_goes_on_to_gather_gas(stage):
    stage.game["minerals"] = 75
    stage.order(stage.all(Kind.SCV)[:1], Command.BUILD_REFINERY, stage.all(Kind.VespeneGeyser)[0])
    stage.run_until(lambda: stage.game["gas"])
    assert (stage.game["gas"], stage.game["minerals"], stage.game["score"]) == (4, 0, 4)


@pytest.mark.parametrize(
    ("command", "site", "result"),
    [
        (Command.BUILD_SUPPLY_DEPOT, (31, 28), Result.CantBuildLocationInvalid),
        (Command.BUILD_REFINERY, (36, 28), Result.CantBuildLocationInvalid),
        (Command.BUILD_COMMAND_CENTER, (37.5, 27.5), Result.CantBuildTooCloseToResources),
        (Command.BUILD_COMMAND_CENTER, (35.5, 27.5), Result.Success),
        (Command.BUILD_BARRACKS, (36, 28), Result.NotSupported),  # There is no Depot yet.
    ],
)
def test_a_building_is_paid_for_only_if_it_may_go_there(stage, command, site, result):
    stage.game["minerals"] = 400
    assert stage.order(stage.all(Kind.SCV)[:1], command, site) == result
    assert stage.game["minerals"] == (0 if result == Result.Success else 400)


def test_a_dropped_plan_is_paid_back_whole_and_a_cancelled_building_in_part(stage):
    worker, stage.game["minerals"] = stage.all(Kind.SCV)[:1], 100
    stage.order(worker, Command.BUILD_SUPPLY_DEPOT, (33, 34))
    stage.order(worker, Command.STOP)
    assert stage.game["minerals"] == 100
    stage.order(worker, Command.BUILD_SUPPLY_DEPOT, (33, 34))
    stage.run_until(lambda: stage.all(Kind.SupplyDepot))
    stage.order(stage.all(Kind.SupplyDepot), Command.CANCEL)
    stage.run(1)
    assert (stage.game["minerals"], stage.all(Kind.SupplyDepot)) == (75, [])


def test_a_queue_holds_five_and_waits_for_supply(stage):
    base, stage.game["minerals"] = stage.all(Kind.CommandCenter), 1000
    results = [stage.order(base, Command.TRAIN_SCV) for _ in range(6)]
    assert results == [Result.Success] * 5 + [Result.QueueIsFull]
    stage.run(2000)
    assert (len(stage.all(Kind.SCV)), base[0]["queue_length"]) == (15, 2)
    stage.add(Kind.SupplyDepot, 33, 34)
    stage.run(600)
    assert len(stage.all(Kind.SCV)) == 17


def test_a_rally_on_minerals_puts_new_workers_to_work(stage):
    base = stage.all(Kind.CommandCenter)
    stage.order(base, Command.RALLY_WORKERS, stage.all(Kind.MineralField)[0])
    stage.order(base, Command.TRAIN_SCV)
    stage.run_until(lambda: len(stage.all(Kind.SCV)) == 13)
    assert stage.all(Kind.SCV)[-1]["order"]["task"] == Task.GATHER


def test_a_lifted_base_takes_no_deliveries_until_it_lands(stage):
    (base,), worker = stage.all(Kind.CommandCenter), stage.all(Kind.SCV)[:1]
    stage.order(worker, Command.GATHER, stage.all(Kind.MineralField)[0])
    stage.order([base], Command.LIFT)
    stage.run(400)
    assert (base["kind"], stage.game["score"]) == (Kind.CommandCenterFlying, 0)
    assert stage.observe()["player"][[4, 8]].tolist() == [15, 0]  # Supply, but no army.
    assert stage.order([base], Command.LAND, (26, 27)) == Result.CantBuildLocationInvalid
    stage.order([base], Command.LAND, (35.4, 27.4))
    stage.run_until(lambda: base["kind"] == Kind.CommandCenter)
    assert (base["x"], base["y"]) == (35.5, 27.5)
    stage.order(worker, Command.RETURN)
    stage.run_until(lambda: stage.game["score"] == 5)


def test_a_mixed_selection_offers_the_card_of_its_leading_type(stage):
    stage.select(stage.all(Kind.CommandCenter)[0], stage.all(Kind.SCV)[0])
    assert "Harvest_Gather_screen" in stage.offered()
    assert "Train_SCV_quick" not in stage.offered()


def test_build_marines_offers_its_stripped_cards_by_the_bank():
    stage = Stage("BuildMarines", empty=False)
    stage.run(1)
    always = stage.offered()
    stage.select(stage.all(Kind.SCV)[0])
    assert stage.offered() - always == {"Harvest_Gather_screen"}
    stage.game["minerals"] = 150
    assert stage.offered() - always == {"Harvest_Gather_screen", "Build_SupplyDepot_screen"}
    stage.add(Kind.SupplyDepot, 40, 22)
    assert "Build_Barracks_screen" in stage.offered()
    stage.order([stage.add(Kind.Barracks, 38.5, 28.5)], Command.TRAIN_MARINE)
    assert stage.offered() - always == {"Train_Marine_quick", "build_queue"}
    stage.run(400)
    assert stage.game["score"] == 1


def test_a_builder_walks_round_when_the_sites_corner_is_wedged_between_two_footprints():
    stage = Stage("BuildMarines")
    stage.add(Kind.SupplyDepot, 23, 21)
    stage.add(Kind.MineralField, 25, 22.5)
    worker, stage.game["minerals"] = stage.add(Kind.SCV, 23.5, 22.5), 100
    stage.order([worker], Command.BUILD_SUPPLY_DEPOT, (25, 21))
    assert stage.run_until(lambda: len(stage.all(Kind.SupplyDepot)) == 2) < 150


@pytest.mark.parametrize(
    ("site", "fits"),
    [
        ((36.5, 19.5), True),  # Row 60 of 84, where two published agents build.
        ((44.5, 19.5), True),  # And one of them in column 83.
        ((36.5, 36.5), True),
        ((20.5, 20.5), True),
        ((45.5, 28.5), True),
        ((36.5, 18.5), False),
        ((36.5, 37.5), False),
        ((19.5, 20.5), False),
        ((46.5, 28.5), False),
    ],
)
def test_a_building_may_reach_over_any_edge_while_its_centre_is_inside(site, fits):
    stage = Stage("BuildMarines")
    stage.game["minerals"] = 150
    stage.add(Kind.SupplyDepot, 30, 22)
    result = stage.order([stage.add(Kind.SCV, 33, 28)], Command.BUILD_BARRACKS, site)
    stage.run(1200)
    assert (result == Result.Success) == fits
    assert [unit["finished"] for unit in stage.all(Kind.Barracks)] == [True] * fits


def test_a_worker_in_training_takes_supply_but_is_no_worker_yet():
    stage = Stage("BuildMarines", empty=False)
    stage.order(stage.all(Kind.CommandCenter), Command.TRAIN_SCV)
    for loops, workers in (10, 12), (270, 13):
        stage.run(loops)
        player = stage.observe()["player"]
        assert (player[Player.food_used], player[Player.food_workers]) == (13, workers)


def test_a_worker_that_is_walled_in_goes_idle():
    stage = Stage("BuildMarines")
    field, worker = stage.add(Kind.MineralField, 24, 27.5, NEUTRAL), stage.add(Kind.SCV, 36, 28)
    for x, y in (34, 28), (38, 28), (36, 26), (36, 30):
        stage.add(Kind.SupplyDepot, x, y)
    stage.order([worker], Command.GATHER, field)
    stage.run(50)
    assert stage.observe()["player"][Player.idle_worker_count] == 1


def test_a_marine_waits_in_its_barracks_while_the_unit_table_is_full():
    stage = Stage("BuildMarines")
    stage.game["minerals"] = 50
    stage.add(Kind.SupplyDepot, 40, 22)
    stage.order([barracks := stage.add(Kind.Barracks, 30.5, 27.5)], Command.TRAIN_MARINE)
    beacons = [stage.add(Kind.Beacon, 22, 22, NEUTRAL) for _ in range(MAX_UNITS - 2)]
    stage.run(500)
    assert (barracks["queue_length"], stage.all(Kind.Marine)) == (1, [])
    kill(stage, beacons[:1])
    stage.run(1)
    assert (barracks["queue_length"], len(stage.all(Kind.Marine))) == (0, 1)


@pytest.mark.parametrize("rally", [False, True])
def test_a_crowd_of_new_marines_never_stacks(rally):
    stage = Stage(task(f"{FIELD}groups = [{MARINE}]\nunits.Marine.build_time = 0.5"))
    stage.game["minerals"], stage.game["supply_provided"] = 10_000, 200
    stage.add(Kind.SupplyDepot, 20, 20)
    barracks = stage.add(Kind.Barracks, 2.5, 2.5)
    if rally:
        stage.order([barracks], Command.RALLY_UNITS, (0.5, 8))
    for _ in range(120):
        stage.order([barracks], Command.TRAIN_MARINE)
        stage.run(8)
    stage.run(200)
    places = np.array([*map(place, stage.all(Kind.Marine))])
    apart = np.linalg.norm(places[:, None] - places, axis=2) + np.eye(120)
    assert apart.min() > 0.6
