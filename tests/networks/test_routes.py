import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pysc2.lib.features import FeatureUnit

from sc2agents import make_env
from sc2agents.networks.polar_features import NEUTRAL, OWN, SCALE, SIDES
from sc2agents.networks.polar_routes import MAX_ITEMS, ROUTE_FEATURES, RouteFeature, encode_routes
from sc2agents.scripted.collecting import WaypointsExpert
from sc2agents.spec.orders import Group

NO_GOAL = (np.nan, np.nan)


def routes(walkers, items, goal=NO_GOAL, order=None):
    """[unit, (the other's, the selected one's), figure]. The first walker is selected."""
    places = np.float32([*walkers, *items])
    rows = np.arange(len(places)) if order is None else np.array(order)
    units = np.zeros((1, len(rows), len(FeatureUnit)), np.int16)
    units[0, :, FeatureUnit.is_selected] = rows == 0
    listed = 1 + SIDES * np.arange(len(rows)) + np.where(rows < len(walkers), OWN, NEUTRAL)
    out = np.zeros((1, len(rows), ROUTE_FEATURES), np.int16)
    encode_routes(units, places[None, rows], np.float32([goal]), np.int32([listed]), out)
    return out[0, rows.argsort()].reshape(len(rows), 2, -1) / SCALE


def test_each_walker_takes_the_items_on_its_side_from_the_nearest_on():
    figures = routes([(-1, 0), (1, 0)], [(-9, 0), (5, 0), (-5, 0), (9, 0)])
    assert figures[:, 1, RouteFeature.ON_IT].tolist() == [1, 0, 1, 0, 1, 0]
    assert np.flatnonzero(figures[..., RouteFeature.FIRST].sum(axis=1)).tolist() == [3, 4]
    # Two gaps of 4, each less the 1.75 from which an item is taken.
    assert figures[0, 1, RouteFeature.LEFT] == pytest.approx(0.45, abs=1e-3)


def test_what_the_selected_walker_is_about_to_pass_is_on_no_route():
    figures = routes([(0, 0), (0, 9)], [(3, 1), (9, 0)], goal=(12, 0))
    assert figures[2:, :, RouteFeature.ON_IT].sum(axis=1).tolist() == [0, 1]


def test_routes_are_on_average_within_a_few_percent_of_the_shortest():
    random, ratios = np.random.default_rng(0), []
    for _ in range(20):
        places = random.uniform(-10, 10, (7, 2))
        apart = np.linalg.norm(places[:, None] - places, axis=2)
        gaps = np.maximum(apart - 1.75, apart / 3)
        tours = np.array([(0, *each) for each in itertools.permutations(range(1, 7))])
        shortest = gaps[tours[:, :-1], tours[:, 1:]].sum(axis=1).min()
        ratios.append(10 * routes(places[:1], places[1:])[0, 1, RouteFeature.LEFT] / shortest)
    assert min(ratios) > 0.99
    assert np.mean(ratios) < 1.03


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 6), st.integers(0, 40), st.integers(0, 1000))
def test_every_item_up_to_the_limit_is_on_one_route_whatever_the_rows_order(walkers, items, seed):
    random = np.random.default_rng(seed)
    places = random.uniform(-10, 10, (walkers + items, 2))
    figures = routes(places[:walkers], places[walkers:])
    on_routes = figures[walkers:, :, RouteFeature.ON_IT].sum(axis=1)
    assert on_routes.sum() == np.count_nonzero(on_routes) == min(items, MAX_ITEMS)
    shuffled = routes(places[:walkers], places[walkers:], order=random.permutation(len(places)))
    np.testing.assert_array_equal(shuffled, figures)


def test_the_teacher_of_waypoints_gives_legal_orders_queues_many_and_collects():
    with make_env("CollectMineralShards", 8, backend="sim", actions="orders", resolution=64) as env:
        teacher, observation, games = WaypointsExpert(env.interface), env.reset(), np.arange(8)
        queued, collected = [], 0
        for _ in range(60):
            what, who, where = (orders := teacher.act(observation, None)).T
            assert observation["legal_who"][games, what, who].all()
            assert observation["legal_where"][games, what, where].all()
            observation, rewards, *_ = env.step(orders)
            queued.append(who == Group.QUEUED)
            collected += rewards.mean()
    assert 0.3 < np.mean(queued) < 0.7
    assert collected > 35
