import json

import gymnasium
import pytest
from pysc2.lib.actions import FUNCTIONS
from pysc2.lib.features import SCREEN_FEATURES

from sc2agents import UsageError
from sc2agents.envs.interfaces import env_options, make_interface
from sc2agents.sim.scenarios import load_scenario
from tests.helpers import MAPS, first_observation, write_scenario

BEACON = load_scenario("MoveToBeacon")


@pytest.mark.parametrize(
    "typed",
    [
        ["no_op", "Move_screen", "select_army"],
        (0, 331, 7),
        " NO_OP, move_screen,7,",
        [FUNCTIONS.no_op, FUNCTIONS.Move_screen.id, "7"],
    ],
)
def test_functions_go_by_name_or_id_and_keep_their_order(typed):
    assert make_interface(BEACON, functions=typed).functions == (0, 331, 7)


@pytest.mark.parametrize(
    "typed",
    [
        ["selected", "player_relative", "minimap.selected", "camera"],
        "7, Screen.Player_Relative, minimap.selected, minimap.camera",
        [SCREEN_FEATURES.selected, "minimap.selected", 5, "camera"],
    ],
)
def test_layers_are_the_screens_unless_they_can_only_be_the_minimaps(typed):
    interface = make_interface(BEACON, layers=typed)
    assert interface.screen_layers == ("selected", "player_relative")
    assert interface.minimap_layers == ("selected", "camera")


@pytest.mark.parametrize("typed", [[], "", "none"])
def test_an_agent_may_do_without_layers(typed):
    observation, _ = first_observation("MoveToBeacon", layers=typed)
    assert observation["screen"].shape == observation["minimap"].shape == (1, 0, 32, 32)
    assert observation["units"].any()


@pytest.mark.parametrize("name", MAPS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"resolution": "16x24", "step_mul": 3, "functions": "all", "layers": "all"},
        {"functions": "script", "layers": [], "max_units": 5},
    ],
)
def test_env_options_give_the_interface_again(name, options):
    interface = make_interface(load_scenario(name), **options)
    keywords = json.loads(json.dumps(env_options(interface)))
    assert gymnasium.make(f"sc2agents/{name}-v0", **keywords).unwrapped.interface == interface


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"functions": "no_op,Move_scren"}, "Did you mean Move_screen"),
        ({"functions": "scrpt"}, "Did you mean script"),
        ({"functions": [0, 573]}, r"ids \(0 to 572\)"),
        ({"functions": [0, "no_op"]}, "listed twice"),
        ({"functions": ["select_army"]}, "must include no_op"),
        ({"functions": []}, "must include no_op"),
        ({"functions": {0, 7}}, "whose order is kept"),
        ({"layers": None}, "must be a list"),
        ({"layers": [27]}, r"ids \(0 to 26\)"),
        ({"layers": "minimap.energy"}, "Unknown layer"),
        ({"resolution": "256x8"}, "shows 0.75 world units from top to bottom"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(UsageError, match=message):
        make_interface(BEACON, **options)


def test_a_screen_that_cuts_off_part_of_the_field_is_warned_of_once(caplog):
    for resolution in ("99x66", "99x66", "66x99", "99x98"):
        make_interface(BEACON, resolution)
    assert len(caplog.messages) == 1


def test_settings_that_leave_nothing_to_score_are_warned_of(tmp_path, caplog):
    make_interface(load_scenario("BuildMarines"), 23)
    assert "wider than a cell of the building grid" in caplog.text
    caplog.clear()
    short = load_scenario(write_scenario(tmp_path, "MoveToBeacon", "time_limit = 10"))
    make_interface(short, 23, step_mul=159)
    assert not caplog.text
    make_interface(short, step_mul=161)
    assert "an episode is a single step" in caplog.text
