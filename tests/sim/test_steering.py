"""How units pass and push each other, and the order in which they take their turns."""

from collections import Counter

import numpy as np
import pytest

from benchmarks.fidelity.stage import Kind
from sc2agents.sim.enums import ENEMY, PLAYER, Command
from sc2agents.smac import BatchedEnv
from tests.sim.staging import arena, place


def places(state, first, count, width):
    """[env, unit, (x, y)] from a team's state, where each unit's features end with its place."""
    features = state[:, first : first + count * width].reshape(-1, count, width)
    return features[..., -2:].astype(float) * 28 + 16


def test_three_marines_that_cross_end_where_they_do_on_the_real_game():
    """The two commonest outcomes of 2,000 real episodes of 3m. Each is a quarter of them there.

    The simulator reaches the same places, but one of the two in only a seventh of its episodes.
    """
    env = BatchedEnv("3m", 400)
    env.reset()
    ends = places(env.step(np.tile([4, 4, 5], (400, 1))).state, 0, 3, 4)[:, 1:]
    for real in [(9.336, 15.552), (8.759, 16.343)], [(9.485, 15.710), (8.759, 16.343)]:
        assert (np.abs(ends - real).max(axis=(1, 2)) < 0.005).mean() > 0.1


def test_smac_numbers_three_enemies_in_four_of_the_six_orders():
    enemies = places(BatchedEnv("3m", 400).reset().state, 12, 3, 3)
    made = 1 * (enemies[..., 1] < 15.5) + 2 * (enemies[..., 0] > 23)
    orders = Counter(map(tuple, made.tolist()))
    assert set(orders) == {(2, 1, 0), (1, 2, 0), (0, 2, 1), (0, 1, 2)}
    assert min(orders.values()) > 70


def walk_past(owner, order=None):
    """A Marine walks east through the place of another. Returns its least y, and the other."""
    stage = arena("units.Marine.damage = 0")
    walker, other = stage.add(Kind.Marine, 8, 12), stage.add(Kind.Marine, 12, 12, owner)
    if order:
        stage.order([other], order)
    stage.order([walker], Command.MOVE, (16, 12))
    lowest = 12.0
    for _ in range(80):
        stage.run(1)
        lowest = min(lowest, walker["y"])
    assert walker["x"] > 14
    return lowest, place(other)


@pytest.mark.parametrize(("owner", "order"), [(ENEMY, None), (PLAYER, Command.HOLD)])
def test_a_walker_goes_right_round_a_unit_that_stands_its_ground(owner, order):
    lowest, other = walk_past(owner, order)
    assert lowest < 12 - 0.68
    assert other == (12, 12)


def test_a_walker_pushes_an_idle_ally_on():
    lowest, other = walk_past(PLAYER)
    assert lowest > 12 - 0.3
    assert other != (12, 12)


def test_a_move_ends_against_a_unit_that_stands_on_its_goal():
    stage = arena("units.Marine.damage = 0")
    walker, _ = stage.add(Kind.Marine, 8, 12), stage.add(Kind.Marine, 12, 12, ENEMY)
    stage.order([walker], Command.MOVE, (12.2, 12))
    stage.run(40)
    assert not walker["order"]["task"]
    assert place(walker) == pytest.approx((12 - 0.6875, 12), abs=0.01)
