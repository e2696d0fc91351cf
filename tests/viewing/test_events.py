import numpy as np

from sc2agents.evaluation.recordings import Recording
from sc2agents.viewing.scene import events_of
from tests.viewing.staged import BARRACKS, ENEMY, NEUTRAL, REFINERY, ROACH, SAMPLE, SCV, unit, views


def told(seen):
    return [(event.step, event.text) for event in events_of(seen)]


def test_a_battles_events_are_the_steps_at_which_its_score_moves():
    recording = Recording.load(SAMPLE)
    assert (np.diff(recording.arrays["scores"]).nonzero()[0] + 1).tolist() == [14, 19]
    assert told([moment.view for moment in recording.moments()]) == [
        (14, "Killed Roach"),
        (19, "Killed Roach"),
    ]


def test_deaths_are_counted_by_side_and_a_collected_shard_is_none():
    start = [unit(1), unit(2), unit(3, ROACH, ENEMY), unit(4, 1680, NEUTRAL), unit(5)]
    assert told(views(start, start, start[4:])) == [(2, "Killed Roach"), (2, "Lost Marine (2)")]


def test_a_worker_in_a_refinery_and_an_enemy_in_the_fog_are_not_dead():
    refinery, sight = unit(1, REFINERY), np.full((64, 64), 2, np.uint8)
    sight[:, 40:] = 1
    start = [refinery, unit(2, SCV, target=1), unit(3, ROACH, ENEMY, x=39)]
    assert told(views(start, [refinery], sight=sight)) == []


def test_only_the_first_of_a_type_is_an_event_begun_and_finished():
    begun, finished = (unit(1, BARRACKS, built=built) for built in (0.1, 1))
    steps = [], [begun], [finished], [finished, unit(2, BARRACKS, built=0.1), unit(3)]
    assert told(views(*steps)) == [
        (1, "First Barracks begun"),
        (2, "First Barracks finished"),
        (3, "First Marine"),
    ]


def test_a_wave_is_an_event_whatever_its_type():
    waves = [[unit(first + tag, 7777, NEUTRAL) for tag in range(3)] for first in (1, 4)]
    assert told(views(*waves)) == [(1, "New wave: Type 7777 (3)")]
