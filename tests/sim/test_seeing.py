from collections import Counter

import numpy as np
import pytest
from pysc2.lib.features import MINIMAP_FEATURES, SCREEN_FEATURES, FeatureUnit

from benchmarks.fidelity.stage import Kind, Stage
from sc2agents.sim.enums import ENEMY, Command, Sight
from tests.helpers import MAPS, first_observation


def screen(stage, name):
    return stage.observe()["screen"][getattr(SCREEN_FEATURES, name).index]


def minimap(stage, name):
    return stage.observe()["minimap"][getattr(MINIMAP_FEATURES, name).index]


def test_a_marine_is_a_snapped_disc_at_its_row_and_column():
    stage = Stage("MoveToBeacon")
    stage.add(Kind.Marine, 26, 30)  # Column 17.5 and row 24.5; 2.625 across rounds to 3.
    expected = np.zeros((84, 84))
    expected[23:26, 16:19] = 48
    np.testing.assert_array_equal(screen(stage, "unit_type"), expected)
    assert np.argwhere(minimap(stage, "player_relative")).tolist() == [[34, 26]]


@pytest.mark.parametrize("name", MAPS)
def test_a_layer_is_the_same_whichever_others_are_asked_for(name):
    few, interface = first_observation(name, resolution="40x24")
    every, _ = first_observation(name, resolution="40x24", layers="all")
    rows = [getattr(SCREEN_FEATURES, layer).index for layer in interface.screen_layers]
    np.testing.assert_array_equal(few["screen"], every["screen"][:, rows])
    assert few["screen"].shape[2:] == (24, 40)


def test_a_preselection_shows_one_step_late():
    stage = Stage("DefeatRoaches", empty=False)
    assert not screen(stage, "selected").any()
    assert "Attack_screen" not in stage.offered()
    stage.run(8)
    assert screen(stage, "selected").any()
    assert "Attack_screen" in stage.offered()


def test_fog_hides_enemies_and_remembers_ground():
    stage = Stage("FindAndDefeatZerglings")
    marine = stage.add(Kind.Marine, 32, 28)
    stage.add(Kind.Zergling, 23.5, 28, ENEMY)
    stage.run(1)
    assert (screen(stage, "player_relative") == 4).any()
    stage.order([marine], Command.MOVE, (42, 28))
    stage.run(100)
    assert not (screen(stage, "player_relative") == 4).any()
    assert not (stage.observe()["units"][:, FeatureUnit.alliance] == 4).any()
    sight = minimap(stage, "visibility_map")[36, [12, 25, 42]]
    assert sight.tolist() == [Sight.UNEXPLORED, Sight.EXPLORED, Sight.VISIBLE]


@pytest.mark.parametrize(("name", "moves"), [("FindAndDefeatZerglings", 1), ("MoveToBeacon", 0)])
def test_the_camera_moves_unless_the_map_locks_it(name, moves):
    stage = Stage(name)
    before = minimap(stage, "camera")
    stage.call("move_camera", minimap=(20, 30))
    assert (minimap(stage, "camera") != before).any() == moves


def test_a_minimap_order_goes_to_the_pixels_centre():
    stage = Stage("FindAndDefeatZerglings")
    marine = stage.add(Kind.Marine, 32, 28, selected=True)
    stage.run(1)
    stage.call("Attack_minimap", minimap=(15, 24))
    stage.run(200)
    assert (marine["x"], marine["y"]) == pytest.approx((15.5, 39.5), abs=0.01)


def test_a_unit_is_listed_while_any_of_its_disc_is_on_the_screen():
    stage = Stage("FindAndDefeatZerglings")  # The screen's left edge is at x = 20.
    for x, y in (19.7, 20), (19.6, 25):
        stage.add(Kind.Marine, x, y)
    units = stage.observe()["units"]
    assert units[units[:, 0] > 0, FeatureUnit.x].tolist() == [-2]


def test_the_unit_list_is_shuffled_evenly_and_anew_for_each_observation():
    stage = Stage("DefeatRoaches")
    for health in (1, 2, 3):
        stage.add(Kind.Marine, 25 + health, 28, health=health)
    orders = Counter()
    for _ in range(600):
        stage.run(1)
        listed = stage.observe()["units"][:3, FeatureUnit.health].tolist()
        assert listed == stage.games.report_first()["health"].tolist()
        orders[*listed] += 1
    assert len(orders) == 6
    assert all(70 < count < 130 for count in orders.values())


def test_looking_leaves_the_game_as_it_is():
    stage = Stage("DefeatRoaches", empty=False)
    stage.run(5)
    before = stage.games.changing.copy()
    stage.observe()
    stage.games.report_first()
    np.testing.assert_array_equal(stage.games.changing, before)
