"""The quick rows of docs/fidelity.md."""

import pytest

from benchmarks.fidelity import battle, frames, pickups, policies, recordings, timings


def failures(rows):
    rows = list(rows)
    assert rows
    return [row for row in rows if not row.holds]


@pytest.mark.skipif(not recordings.are_present(), reason=f"{recordings.VARIABLE} is not set")
@pytest.mark.parametrize("rows", [frames.redrawn_frames, battle.recorded_battle, pickups.pickups])
def test_the_simulator_matches_the_recordings(rows):
    assert not failures(rows())


def test_rates_and_durations_match_the_real_game():
    assert not failures(timings.timings())


@pytest.mark.parametrize("name", ["MoveToBeacon", "CollectMineralShards"])
def test_random_play_scores_as_on_the_real_game(name):
    real = policies.RANDOM[name][0]
    assert policies.scores_of(name, scripted=False).mean() == pytest.approx(real, rel=0.1, abs=1)
