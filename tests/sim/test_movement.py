import math

import pytest

from benchmarks.fidelity.stage import Kind, Stage
from sc2agents.sim.enums import Command, Result, Task
from sc2agents.sim.state import MAX_ORDERS
from tests.sim.staging import place


@pytest.fixture
def stage():
    return Stage("MoveToBeacon")


def test_a_marine_walks_at_its_speed_and_stops_on_the_point(stage):
    marine = stage.add(Kind.Marine, 25, 25)
    stage.order([marine], Command.MOVE, (28, 29))
    stage.run(16)  # 2.25 of the 5 units.
    assert place(marine) == pytest.approx((25 + 3 * 0.45, 25 + 4 * 0.45), abs=16 / 4096)
    stage.run(32)
    assert place(marine) == pytest.approx((28, 29))
    assert marine["order"]["task"] == Task.IDLE


def test_a_compact_group_keeps_its_shape(stage):
    pair = [stage.add(Kind.Marine, 25, y) for y in (25, 29)]
    stage.order(pair, Command.MOVE, (35, 30))
    stage.run(100)
    assert [*place(pair[0]), *place(pair[1])] == pytest.approx([35, 28, 35, 32])


@pytest.mark.parametrize(("rows", "click"), [((23, 31), (35, 30)), ((25, 29), (25, 27))])
def test_a_wide_group_or_a_click_inside_it_converges(stage, rows, click):
    pair = [stage.add(Kind.Marine, 25, y) for y in rows]
    stage.order(pair, Command.MOVE, click)
    stage.run(120)
    assert all(math.dist(place(marine), click) < 1 for marine in pair)
    assert math.dist(*map(place, pair)) > 0.68


def test_queued_orders_run_in_turn_and_a_plain_one_replaces_them(stage):
    marine = stage.add(Kind.Marine, 25, 25)
    for point in (30, 25), (30, 30), (40, 30):
        stage.order([marine], Command.MOVE, point, queued=True)
    stage.run_until(lambda: math.dist(place(marine), (30, 25)) < 0.01)
    stage.run_until(lambda: math.dist(place(marine), (30, 30)) < 0.01)
    stage.order([marine], Command.MOVE, (24, 22))
    stage.run(300)
    assert place(marine) == pytest.approx((24, 22))


def test_a_full_queue_refuses_the_next_order(stage):
    marine = stage.add(Kind.Marine, 25, 25)
    results = [stage.order([marine], Command.MOVE, (30, 30), True) for _ in range(MAX_ORDERS + 1)]
    assert results == [Result.Success] * MAX_ORDERS + [Result.QueueIsFull]


@pytest.mark.parametrize("holds", [False, True])
def test_a_walker_pushes_an_idle_ally_but_not_one_that_holds(stage, holds):
    walker, other = stage.add(Kind.Marine, 25, 25), stage.add(Kind.Marine, 28, 25.1)
    stage.order([other], Command.HOLD if holds else Command.STOP)
    stage.order([walker], Command.MOVE, (32, 25))
    stage.run(100)
    assert place(walker) == pytest.approx((32, 25))
    assert (place(other) == (28, 25.1)) == holds


def test_a_patrol_comes_back(stage):
    marine = stage.add(Kind.Marine, 25, 25)
    stage.order([marine], Command.PATROL, (30, 25))
    stage.run_until(lambda: marine["x"] > 29.9)
    assert stage.run_until(lambda: marine["x"] < 25.1) == pytest.approx(5 / 0.140625, abs=2)


def test_a_walker_goes_round_a_building():
    stage = Stage("CollectMineralsAndGas")
    stage.add(Kind.CommandCenter, 30.5, 27.5)
    marine = stage.add(Kind.Marine, 26, 27.5)
    stage.order([marine], Command.MOVE, (35, 27.5))
    for _ in range(120):
        stage.run(1)
        assert math.dist(place(marine), (30.5, 27.5)) > 2.5
    assert place(marine) == pytest.approx((35, 27.5))


def test_two_that_meet_dead_ahead_pass_on_the_right():
    stage = Stage("DefeatRoaches")
    east, west = stage.add(Kind.Marine, 30, 28), stage.add(Kind.Marine, 31, 28)
    stage.order([east], Command.MOVE, (34, 28))
    stage.order([west], Command.MOVE, (27, 28))
    stage.run_until(lambda: east["x"] > west["x"], 16)
    assert east["y"] < 28 <= west["y"]
