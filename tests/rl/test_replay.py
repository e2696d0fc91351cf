import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sc2agents.rl.replay import Priorities, ReplayBuffer
from sc2agents.rl.rollouts import Rollout

CUT = 1000  # Added to the time, in the inputs where a truncation fell.


def inputs_at(times):
    times = np.array(times, np.int16)
    return {
        "vector": times[..., None],
        "screen": times[..., None, None] * np.ones((2, 3), np.int16),
    }


def add(replay, start, endings):
    """`endings` is [time, game]: 1 for an ending and 2 for a cut. Step t pays t + 1."""
    steps, games = endings.shape
    times = np.tile(np.arange(start, start + steps + 1)[:, None], games)
    cuts = inputs_at(times[1:][endings == 2] + CUT)
    rewards = times[1:].astype(np.float32)
    rollout = Rollout(
        inputs_at(times), None, None, rewards, endings == 1, endings == 2, None, {}, cuts
    )
    replay.add(rollout, {"choices": np.tile(np.arange(games), (steps, 1))})


def stored(replay, nsteps):
    """{(game, time): (rewards, discount, time of the next inputs)}"""
    batch = replay.transitions(np.flatnonzero(replay.priorities.values), nsteps, gamma=0.5)
    for inputs in (batch["inputs"], batch["next_inputs"]):
        assert (inputs["screen"] == inputs["vector"][:, :, None]).all()
    starts = zip(batch["choices"], batch["inputs"]["vector"][:, 0], strict=True)
    ends = batch["next_inputs"]["vector"][:, 0] * (batch["discounts"] > 0)
    return dict(
        zip(starts, zip(batch["rewards"], batch["discounts"], ends, strict=True), strict=True)
    )


def test_n_step_transitions_by_hand():
    replay = ReplayBuffer(100)
    add(replay, 0, np.array([[0], [1], [2], [0], [0], [0], [0]]))
    assert stored(replay, nsteps=3) == {
        (0, 0): (1 + 2 / 2, 0, 0),  # An episode shorter than n.
        (0, 1): (2, 0, 0),
        (0, 2): (3, 1 / 2, 3 + CUT),
        (0, 3): (4 + 5 / 2 + 6 / 4, 1 / 8, 6),
        (0, 4): (5 + 6 / 2 + 7 / 4, 1 / 8, 7),
        (0, 5): (6 + 7 / 2, 1 / 4, 7),  # The newest steps.
        (0, 6): (7, 1 / 2, 7),
    }


@given(st.integers(0, 2**32 - 1), st.integers(12, 60), st.integers(1, 4))
def test_a_full_memory_keeps_the_newest_steps_as_a_large_one_has_them(seed, capacity, nsteps):
    small, large = ReplayBuffer(capacity), ReplayBuffer(1000)
    for index, endings in enumerate(np.random.default_rng(seed).integers(6, size=(8, 4, 3))):
        add(small, 4 * index, endings)
        add(large, 4 * index, endings)
    kept = stored(small, nsteps)
    assert kept.items() <= stored(large, nsteps).items()
    assert {(game, 31) for game in range(3)} <= kept.keys()
    assert len(kept) < capacity


def test_a_restored_memory_is_whole_and_no_return_runs_into_the_new_games():
    first, second = ReplayBuffer(100), ReplayBuffer(100)
    add(first, 0, np.zeros((4, 2)))
    before = stored(first, 3)
    second.restore(first.state())
    add(second, 50, np.zeros((4, 2)))
    after = stored(second, 3)
    assert before.items() <= after.items()
    assert after[0, 50] == (51 + 52 / 2 + 53 / 4, 1 / 8, 53)


def test_rows_are_drawn_by_priority_and_weighted_to_undo_it():
    priorities, rows = Priorities(np.zeros(1000)), np.array([0, 501, 502, 999])
    priorities.set(rows, [1, 2, 3, 4])
    drawn = priorities.sample(50_000, np.random.default_rng(0))
    assert set(drawn) == set(rows)
    assert np.bincount(drawn)[rows] / 50_000 == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.01)
    assert priorities.importance_weights(rows, 1) == pytest.approx([1, 1 / 2, 1 / 3, 1 / 4])
    priorities.set_errors(rows[:1], np.array([-32.0]))
    assert priorities.values[0] == priorities.highest == pytest.approx(8, abs=1e-3)  # 32 ** 0.6
