"""What a scenario's groups, rewards, triggers and endings do in play."""

import math

import numpy as np
import pytest

from benchmarks.fidelity.stage import Kind
from sc2agents.sim.enums import Command, Outcome, Task
from sc2agents.sim.state import MAX_UNITS
from tests.sim.staging import MARINE, group, kill, place, playing

FAR_ENEMY = group("SCV", "enemy", [22, 22])


def trigger(on, do, **keys):
    lines = "".join(f"{key} = {value!r}\n" for key, value in keys.items())
    return f'[[triggers]]\non = "{on}"\n{lines}do = [{do}]\n'


def starts(stage, kind, episodes=200):
    """[episode, unit, (x, y)]"""
    places = []
    for _ in range(episodes):
        stage.games.restart()
        places.append([place(unit) for unit in stage.all(kind)])
    return np.array(places)


@pytest.mark.parametrize(("dead", "outcome", "score"), [(0, "DEFEAT", -3.5), (1, "VICTORY", 12.25)])
def test_with_no_triggers_the_episode_ends_when_a_side_is_gone(dead, outcome, score):
    rewards = "rewards = { enemy_killed = 10, unit_lost = -0.5, victory = 2.25, defeat = -3 }"
    stage = playing([MARINE, FAR_ENEMY], rewards)
    stage.run(50)
    assert stage.game["outcome"] == Outcome.PLAYING
    kill(stage, [stage.units[dead]])
    assert (stage.game["outcome"], stage.game["score"]) == (Outcome[outcome], score)


@pytest.mark.parametrize(("text", "outcome"), [("", "TIE"), ('time_up = "defeat"', "DEFEAT")])
def test_or_when_time_is_up(text, outcome):
    stage = playing([MARINE], text, "size = [9, 9]\ntime_limit = 3\n")
    assert stage.run_until(lambda: stage.game["outcome"]) == 48
    assert stage.game["outcome"] == Outcome[outcome]


def test_damage_pays_by_the_point_with_shields_and_without_overkill():
    sides = [group("Stalker", "agent", [4, 4]), group("Marine", "enemy", [8, 4])]
    stage = playing(sides, "rewards = { damage_dealt = 0.01, damage_taken = -0.001 }")
    stage.run(300)
    lost = stage.game["damage_taken"]["shields"]
    assert lost > 0
    assert stage.game["score"] == pytest.approx(0.45 - lost / 1000)


def test_a_timer_fires_after_and_every_up_to_its_times_in_each_episode():
    stage = playing([MARINE], trigger("time", "{ score = 1 }", after=1, every=0.5, times=3))
    for _ in range(2):
        waits = [stage.run_until(lambda n=n: stage.game["score"] == n) for n in (1, 2, 3)]
        stage.run(100)
        assert (waits, stage.game["score"]) == ([16, 8, 8], 3)
        stage.games.restart()


def test_a_kill_trigger_fires_for_each_unit_that_it_names_and_knows_where():
    sides = [MARINE, group("SCV", "enemy", [[20, 20], [20, 10]], 'name = "miners"'), FAR_ENEMY]
    do = '{ score = 1 }, { spawn = "Beacon", at = "it" }'
    stage = playing(sides, trigger("kill", do, who="enemy miners"))
    kill(stage, stage.all(Kind.SCV))
    assert stage.game["score"] == 2
    assert sorted(map(place, stage.all(Kind.Beacon))) == [(20, 10), (20, 20)]


def test_a_cleared_side_comes_back_and_so_does_not_end_the_episode():
    wave = group("SCV", "enemy", [20, 20], 'name = "wave", count = 2')
    do = '{ score = 1 }, { spawn = "wave", count = 3 }, { heal = "agent", amount = 10 }'
    stage = playing([MARINE, wave], trigger("cleared", do, who="enemy"))
    stage.units[0]["health"] = 20
    kill(stage, stage.all(Kind.SCV)[:1])
    assert stage.game["score"] == 0
    for _ in range(2):
        kill(stage, stage.all(Kind.SCV))
    seen = stage.game["score"], len(stage.all(Kind.SCV)), stage.units[0]["health"]
    assert (*seen, stage.game["outcome"]) == (2, 3, 40, Outcome.PLAYING)


def test_reaching_a_region_fires_once_for_each_arrival():
    goal = "regions.goal = { disc = [10, 1.5, 2] }\n"
    stage = playing([MARINE], goal + trigger("reach", "{ score = 1 }", who="agent", target="goal"))
    marine = stage.units[0]
    stage.order([marine], Command.MOVE, (20, 1.5))
    assert stage.run_until(lambda: stage.game["score"]) == math.ceil(6.5 / (2.25 / 16))
    stage.run(100)
    stage.order([marine], Command.MOVE, (10, 1.5))
    stage.run(200)
    assert stage.game["score"] == 2


def test_reaching_a_unit_can_act_on_either():
    sides = [MARINE, group("Beacon", "neutral", [6, 1.5])]
    do = '{ remove = "target" }, { teleport = "it", to = [20, 20] }, { end = "victory" }'
    stage = playing(sides, trigger("reach", do, who="Marine", target="Beacon", within=2))
    stage.order([stage.units[0]], Command.MOVE, (9, 1.5))
    assert stage.run_until(lambda: stage.game["outcome"] == Outcome.VICTORY) == 18  # 2.5 units.
    assert (place(stage.units[0]), stage.all(Kind.Beacon)) == ((20, 20), [])


def test_a_trigger_orders_the_units_that_it_names():
    sides = [MARINE, FAR_ENEMY, group("SCV", "enemy", [22, 12], 'name = "scout"')]
    stage = playing(sides, trigger("time", '{ order = "scout", move = [12, 12] }', after=1))
    stage.run(200)
    np.testing.assert_allclose([*map(place, stage.all(Kind.SCV))], [(22, 22), (12, 12)], atol=0.02)


@pytest.mark.parametrize(
    ("order", "task"),
    [("attack = [2, 9]", "ATTACK_MOVE"), ("patrol = [2, 9]", "PATROL"), ("hold = true", "HOLD")],
)
def test_a_group_starts_with_its_order(order, task):
    stage = playing([MARINE, group("Roach", "enemy", [20, 20], f"count = 3, {order}")])
    assert [roach["order"]["task"] for roach in stage.all(Kind.Roach)] == [Task[task]] * 3


def test_a_group_on_one_point_spreads_as_in_the_real_game():
    """As SMAC's ten Marines do."""
    stage = playing([group("Marine", "agent", [12, 12], "count = 10")])
    offsets = (np.array([*map(place, stage.all(Kind.Marine))]) - 12) * 4096
    touching = [(0, 0), (0, -2820), (2820, 0), (0, 2820), (-2820, 0)]
    on_lattice = [(3072, -3072), (3072, 3072), (-3072, 3072), (-3072, -3072), (0, -6144)]
    np.testing.assert_allclose(offsets, touching + on_lattice, atol=1e-6)


def test_a_random_region_is_drawn_evenly_on_open_ground_and_away_from_others():
    sides = [MARINE, group("SCV", "enemy", [0, 0, 24, 24], "away_from = { agent = 6 }")]
    x, y = starts(playing(sides, "walls = [[10, 0, 14, 24]]"), Kind.SCV, 600)[:, 0].T
    assert not ((x > 10) & (x < 14)).any()
    assert np.hypot(x - 1.5, y - 1.5).min() > 5.9
    quarters = np.histogram2d(x, y, 2, [[0, 24]] * 2)[0].ravel() / 600
    np.testing.assert_allclose(quarters, np.array([72, 120, 120, 120]) / 432, atol=0.05)


def test_a_ring_and_a_hole_bound_the_distance():
    regions = "[regions]\nring = { ring = [12, 12, 4, 6] }\n"
    regions += "rim = { disc = [12, 12, 9], outside = [12, 12, 8] }"
    stage = playing([group("Marine", "agent", '["ring", "rim"]')], regions)
    distances = np.linalg.norm(starts(stage, Kind.Marine) - 12, axis=2)
    np.testing.assert_allclose([distances.min(0), distances.max(0)], [[4, 8], [6, 9]], atol=0.1)


def test_a_point_is_shared_and_two_points_never_take_the_same_region():
    text = "regions = { west = [2, 2, 4, 22], east = [20, 2, 22, 22] }\n"
    text += 'points = { ours = ["west", "east"], theirs = ["west", "east"] }'
    sides = [group("Marine", "agent", '"ours"'), group("Beacon", "neutral", '["ours", "theirs"]')]
    stage = playing(sides, text)
    ours, theirs = starts(stage, Kind.Beacon).transpose(1, 0, 2)
    assert ((ours[:, 0] < 12) != (theirs[:, 0] < 12)).all()
    assert 0.4 < (ours[:, 0] < 12).mean() < 0.6
    assert place(stage.units[0]) == tuple(ours[-1])


def test_triggers_that_feed_each_other_fire_once_a_loop():
    flood = trigger(
        "reach", '{ spawn = "Beacon", at = "it", count = 2 }', who="Beacon", target=[9, 9]
    )
    churn = trigger(
        "cleared", '{ score = 1 }, { spawn = "SCV", owner = "enemy", at = [22, 22] }', who="enemy"
    )
    purge = trigger("time", '{ remove = "enemy" }', every=1 / 16)
    stage = playing([MARINE, FAR_ENEMY, group("Beacon", "neutral", [9, 9])], flood + purge + churn)
    stage.run(3)
    assert (len(stage.all(Kind.Beacon)), stage.game["score"]) == (1 + 2 + 4 + 8, 3)
    stage.run(20)
    assert stage.game["unit_count"] == MAX_UNITS
