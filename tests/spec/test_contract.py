import json
from dataclasses import asdict

import numpy as np
import pytest

from sc2agents import UsageError
from sc2agents.spec.actions import ARGUMENT_ORDER, FUNCTIONS, ActionLayout, function_ids
from sc2agents.spec.coordinates import Size, parse_resolution
from sc2agents.spec.interface import interface_from_json
from sc2agents.spec.seeds import Purpose, derive_seeds
from tests.helpers import MAPS, first_observation

LAYOUT = ActionLayout(function_ids("no_op", "select_rect", "Move_screen"), Size(8, 4), Size(2, 2))


def test_a_flat_pixel_counts_along_rows():
    size, image = Size(width=5, height=3), np.arange(15).reshape(3, 5)
    assert size.flatten(x=4, y=1) == image[1, 4]
    assert size.unflatten(image[2, 1]) == (1, 2)


@pytest.mark.parametrize("typed", ["48x32", " 48 X 32 "])
def test_a_resolution_is_width_by_height(typed):
    assert parse_resolution(typed).shape == (32, 48)


@pytest.mark.parametrize("typed", ["", "big", "32.5", "4", "32x999", "8x8x8"])
def test_a_bad_resolution_is_refused(typed):
    with pytest.raises(UsageError, match="resolution must be"):
        parse_resolution(typed)


def test_one_order_of_heads_suits_every_pysc2_function():
    for function in FUNCTIONS:
        places = [ARGUMENT_ORDER.index(argument.name) for argument in function.args]
        assert places == sorted(places)


def test_a_row_becomes_the_call_that_pysc2_would_make():
    (row,) = LAYOUT.rows(1, "Move_screen", queued=1, screen=(7, 3))
    assert LAYOUT.to_function_call(row) == FUNCTIONS.Move_screen("queued", (7, 3))


def test_an_action_off_the_screen_is_refused():
    with pytest.raises(ValueError, match="from 0 to 3"):
        LAYOUT.checked(LAYOUT.rows(1, "Move_screen", screen=(3, 7)), 1)


@pytest.mark.parametrize("name", MAPS)
def test_observations_lie_in_their_space_and_the_interface_survives_json(name):
    observation, interface = first_observation(name, resolution="24x16")
    assert interface.observation_space().contains({k: v[0] for k, v in observation.items()})
    assert interface_from_json(json.loads(json.dumps(asdict(interface)))) == interface


def test_training_choosing_and_reporting_share_no_seed():
    seeds = [seed for purpose in Purpose for seed in derive_seeds(7, purpose, 100)]
    assert len(set(seeds)) == len(seeds)
