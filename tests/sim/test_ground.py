"""Walls, cliffs, the ways round them, and the layers that show them."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.fidelity.stage import Kind
from sc2agents.sim.enums import ENEMY, Command, Result, Sight, Task
from sc2agents.spec.interface import ALL_MINIMAP_LAYERS, ALL_SCREEN_LAYERS
from tests.sim.staging import arena, group, place, playing

WALL = "walls = [[10, 0, 11, 20]]\n"
PLATEAU = "cliffs = [[8, 8, 16, 16]]\nramps = [[14, 11, 16, 13]]\n"


def walk(stage, units, goal, command=Command.MOVE, limit=3000):
    """The loops that it takes. Nobody may be in a cell that is closed to it on the way."""

    def all_idle():
        for unit in units:
            barriers = stage.game["types"]["blocked_by"][unit["kind"]]
            assert not stage.game["blocked"][int(unit["y"]), int(unit["x"])] & barriers
        return all(unit["order"]["task"] == Task.IDLE for unit in units)

    stage.order(units, command, goal)
    return stage.run_until(all_idle, limit)


def test_the_way_round_a_wall_is_about_the_shortest():
    stage = arena(WALL)
    marine, shortest = stage.add(Kind.Marine, 4, 12), 10 + 1 + 10  # By the wall's two corners.
    loops = walk(stage, [marine], (17, 12))
    assert place(marine) == pytest.approx((17, 12), abs=0.02)
    assert shortest < loops * 2.25 / 16 < 1.1 * shortest
    assert shortest < stage.games.path_length(Kind.Marine, (4, 12), (17, 12)) < 1.1 * shortest


@pytest.mark.parametrize(
    ("kind", "ground", "straight"),
    [
        (Kind.Medivac, WALL, True),
        (Kind.Colossus, WALL, False),
        (Kind.Colossus, PLATEAU, True),
        (Kind.Stalker, PLATEAU, False),
    ],
)
def test_fliers_cross_anything_and_climbers_cross_cliffs(kind, ground, straight):
    stage = arena(ground)
    unit = stage.add(kind, 4, 12)
    loops = walk(stage, [unit], (12.5, 12))
    assert place(unit) == pytest.approx((12.5, 12), abs=0.02)
    assert (loops < 80) == straight


def test_a_unit_sent_where_it_cannot_go_stops_as_near_as_it_can():
    stage = arena("walls = [[10, 0, 12, 24]]")
    marine = stage.add(Kind.Marine, 2, 3)
    walk(stage, [marine], (20, 15.5))
    assert place(marine) == pytest.approx((9.5, 15.5), abs=0.6)
    assert stage.games.path_length(Kind.Marine, (2, 3), (20, 15.5)) == math.inf


@pytest.mark.parametrize("count", [4, 30])
def test_a_group_sent_just_behind_a_wall_all_goes_round(count):
    stage = playing([group("Marine", "agent", [8, 5], f"count = {count}")], WALL)
    marines = stage.all(Kind.Marine)
    walk(stage, marines, (11.5, 5))
    assert all(marine["x"] > 11 and marine["y"] < 10 for marine in marines)


def test_an_army_files_through_a_gap_of_one_cell():
    army = group("Marine", "agent", [4, 12], "count = 25")
    stage = playing([army], "walls = [[10, 0, 12, 12], [10, 13, 12, 24]]")
    walk(stage, stage.all(Kind.Marine), (19, 6), limit=500)
    assert all(marine["x"] > 15 for marine in stage.all(Kind.Marine))


def test_an_attack_move_goes_on_once_a_target_out_of_reach_is_dead():
    stage = arena("walls = [[0, 10, 24, 11]]\nunits.Marine.passive = true")
    zealot, bait = stage.add(Kind.Zealot, 2, 8), stage.add(Kind.Marine, 6, 12.5, ENEMY)
    stage.order([zealot], Command.ATTACK, (22, 8))
    stage.run_until(lambda: zealot["stranded"])
    bait["health"], stage.game["casualties"] = 0, True
    stage.run(200)
    assert place(zealot) == pytest.approx((22, 8), abs=0.02)


def test_a_hunter_finds_its_quarry_across_the_largest_ground():
    sides = [group("SCV", "agent", [250, 5]), group("Zergling", "enemy", [5, 5], 'attack="agent"')]
    stage = playing(sides, "walls = [[128, 0, 129, 250]]", "size = [256, 256]\ntime_limit = 600\n")
    (worker,) = stage.all(Kind.SCV)
    stage.order([worker], Command.MOVE, (140, 100))
    stage.run(int(1.15 * (275 + 150) / (2.9531 / 16)))
    assert not worker["alive"]


@settings(max_examples=25)
@given(
    seed=st.integers(0, 2**32 - 1),
    width=st.integers(6, 40),
    height=st.integers(6, 40),
    kind=st.sampled_from([Kind.Marine, Kind.SCV, Kind.Stalker, Kind.Colossus]),
)
def test_a_unit_gets_to_any_cell_that_is_joined_to_its_own(seed, width, height, kind):
    random = np.random.default_rng(seed)
    free = random.random((height, width)) > 0.3
    free[:3, :3], joined = True, np.zeros_like(free)
    free[[0, -1]] = free[:, [0, -1]] = False  # The field's edge keeps a wide unit farther off.
    joined[1, 1] = True
    for _ in range(free.sum()):
        joined |= free & sum(np.roll(joined, by, axis) for by in (1, -1) for axis in (0, 1)).astype(
            bool
        )
    drawing = "\n".join("".join(".#"[not cell] for cell in row) for row in free[::-1])
    stage = arena(field=f'time_limit = 600\nground = """\n{drawing}\n"""\n')
    unit, goal = stage.add(kind, 1.5, 1.5), tuple(random.choice(np.argwhere(joined))[::-1] + 0.5)
    length = stage.games.path_length(kind, (1.5, 1.5), goal)
    loops = walk(stage, [unit], goal)
    assert math.dist(place(unit), goal) <= 2.5 * unit["radius"]
    assert math.dist((1.5, 1.5), goal) - 1e-9 <= length
    assert loops < 1.5 * length / stage.game["types"]["speed"][kind] + 40


def test_the_layers_show_walls_and_heights_where_they_are():
    stage = arena(PLATEAU + "walls = [[0, 20, 4, 24]]")
    seen = stage.observe()

    def cells(key, names, layer):  # [y, x], from the pixel at each cell's centre.
        image = seen[key][names.index(layer)]
        centres = ((np.arange(24) + 0.5) * len(image) / 24).astype(int)
        return image[np.ix_(centres[::-1], centres)]

    heights, pathable = np.zeros((24, 24), int), np.ones((24, 24), int)
    heights[8:16, 8:16], heights[11:13, 14:16] = 255, 128
    pathable[20:, :4] = pathable[8:16, 8:16] = 0
    pathable[9:15, 9:15] = pathable[11:13, 15] = 1
    for key, names in ("screen", ALL_SCREEN_LAYERS), ("minimap", ALL_MINIMAP_LAYERS):
        np.testing.assert_array_equal(cells(key, names, "height_map"), heights)
        np.testing.assert_array_equal(cells(key, names, "pathable"), pathable)
        np.testing.assert_array_equal(cells(key, names, "buildable"), pathable & (heights != 128))


@pytest.mark.parametrize(("kind", "sees"), [(Kind.Marine, False), (Kind.Medivac, True)])
def test_in_fog_high_ground_is_hidden_from_below(kind, sees):
    stage = arena(PLATEAU + "fog = true")
    stage.add(kind, 5, 12)
    stage.add(Kind.SCV, 11, 12, ENEMY)
    stage.run(1)
    assert stage.game["sight"][12, 7] == Sight.VISIBLE
    assert (stage.game["sight"][12, 11] == Sight.VISIBLE) == sees
    assert len(stage.games.report_first()) == 1 + sees


def test_nothing_is_built_on_a_wall_a_cliff_or_a_ramp():
    games = arena(PLATEAU + "walls = [[0, 20, 4, 24]]").games
    sites = {(4, 20): False, (5, 20): True, (9, 12): False, (11, 12): True, (14, 12): False}
    built = {at: games.check_site(Kind.SupplyDepot, at) == Result.Success for at in sites}
    assert built == sites


def test_a_field_that_fits_the_camera_is_all_in_view_and_a_larger_one_scrolls():
    corners = [group("Marine", "agent", [[0.5, 0.5], [21.5, 15.5]])]
    small = playing(corners, field="size = [22, 16]\ntime_limit = 9\n")
    assert np.count_nonzero(small.observe()["units"][:, 0]) == 2
    large = playing(corners, field="size = [100, 30]\ntime_limit = 9\n")
    assert (large.game["camera_x"], large.game["camera_y"]) == (12, 12)
    large.call("move_camera", minimap=(31, 7))
    assert (large.game["camera_x"], large.game["camera_y"]) == (31.5 / 0.64, 30 - 7.5 / 0.64)
