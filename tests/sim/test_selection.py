import numpy as np
import pytest

from benchmarks.fidelity.stage import Kind, Stage
from sc2agents.sim.enums import ENEMY

# At 84 pixels, with the camera on (33, 25): column (x - 33) * 3.5 + 42, row (25 - y) * 3.5 + 42.
PIXELS = {"a": (14, 42), "b": (21, 42), "worker": (28, 42), "spare": (35, 42), "roach": (77, 7)}


class Player:
    def __init__(self):
        self.stage = stage = Stage("MoveToBeacon")
        self.units = {
            "a": stage.add(Kind.Marine, 25, 25),
            "b": stage.add(Kind.Marine, 27, 25),
            "worker": stage.add(Kind.SCV, 29, 25),
            "spare": stage.add(Kind.SCV, 31, 25),
            "roach": stage.add(Kind.Roach, 43, 35, ENEMY),
        }
        stage.run(1)

    def __call__(self, function, **arguments):
        """Returns what is selected afterwards."""
        self.stage.call(function, **arguments)
        return {name for name, unit in self.units.items() if unit["selected"]}

    def click(self, name, mode=0):
        return self("select_point", select_point_act=mode, screen=PIXELS[name])


@pytest.fixture
def player():
    return Player()


def test_clicks_replace_toggle_and_take_a_type(player):
    assert player.click("a") == {"a"}
    assert player.click("worker", mode=1) == {"a", "worker"}
    assert player.click("a", mode=1) == {"worker"}
    assert player.click("b", mode=2) == {"a", "b"}
    assert player.click("spare", mode=3) == {"a", "b", "worker", "spare"}
    assert len(player("select_point", screen=(60, 50))) == 4  # Empty ground changes nothing.


def test_an_enemy_is_selected_alone_and_takes_no_orders(player):
    player.click("a")
    assert player.click("roach", mode=1) == {"roach"}
    assert "Move_screen" not in player.stage.offered()


def test_a_box_takes_own_units_whichever_way_it_is_drawn(player):
    assert player("select_rect", screen=(83, 0), screen2=(25, 50)) == {"worker", "spare"}
    assert len(player("select_rect", select_add=1, screen=(10, 40), screen2=(15, 44))) == 3


def test_the_army_is_the_marines_and_idle_workers_take_turns(player):
    assert player("select_army") == {"a", "b"}
    turns = [player("select_idle_worker") for _ in range(3)]
    assert turns == [{"worker"}, {"spare"}, {"worker"}]
    assert player("select_idle_worker", select_worker=2) == {"worker", "spare"}


@pytest.mark.parametrize(
    ("mode", "left"),
    list(enumerate([{"a"}, {"b", "worker", "spare"}, {"a", "b"}, {"worker", "spare"}])),
)
def test_the_panel_keeps_or_drops_a_unit_or_its_type(player, mode, left):
    player("select_rect", screen2=(83, 83))
    assert player("select_unit", select_unit_act=mode, select_unit_id=0) == left


def test_control_groups_set_append_steal_and_recall(player):
    def group(act, number):
        return player("select_control_group", control_group_act=act, control_group_id=number)

    for name, act, number in ("a", 1, 3), ("b", 2, 3), ("worker", 2, 3), ("b", 3, 9):
        player.click(name)
        group(act, number)
    assert group(0, 3) == {"a", "worker"}
    assert group(0, 5) == {"a", "worker"}  # An empty group changes nothing.
    expected = np.zeros((10, 2))
    expected[3], expected[9] = (48, 2), (48, 1)
    np.testing.assert_array_equal(player.stage.observe()["control_groups"], expected)
