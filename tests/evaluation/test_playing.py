import numpy as np
import pytest

from sc2agents import DummyVecEnv, evaluate
from sc2agents.evaluation.playing import play_episodes
from sc2agents.evaluation.scores import Scores
from tests.probes import Ending, Match


class AlwaysZero:
    def act(self, observation, first):
        return np.zeros(len(first), int)


def test_short_episodes_are_not_favoured():
    scores = play_episodes(AlwaysZero(), DummyVecEnv([Match, Ending]), 10, "mixed").scores
    assert (len(scores), scores.count(3)) == (10, 5)


def test_the_summary_by_hand():
    summary = Scores("MoveToBeacon", "4.10.0", (1.0, 5.0)).as_dict()
    assert [summary[key] for key in ("episodes", "mean", "std", "min", "max")] == [2, 3, 2, 1, 5]
    assert summary["rules_version"] is None


def test_a_seed_picks_the_episodes():
    def scores(seed):
        return evaluate(map="CollectMineralShards", agent="random", episodes=5, seed=seed).scores

    assert scores(1) == scores(1) != scores(2)


@pytest.mark.slow
def test_pysc2s_own_script_plays_with_no_game_installed():
    scores = evaluate(
        map="MoveToBeacon", agent="pysc2.agents.scripted_agent.MoveToBeacon", episodes=2
    )
    assert scores.game == "simulator"
    assert scores.mean == pytest.approx(26, abs=5)


def test_a_team_that_communicates_is_labelled_so_in_its_scores():
    class Stopping:
        communicates = True

        def act(self, observation, first):
            return observation["available"].argmax(axis=2)

    scores = evaluate(map="3m", agent=Stopping(), episodes=1)
    assert scores.as_dict()["communicates"]
    assert str(scores).endswith("with communication")
    assert not evaluate(map="3m", agent="random", episodes=1).as_dict()["communicates"]


def test_an_episodes_length_is_its_steps_whether_it_is_recorded_or_not():
    options = {"map": "MoveToBeacon", "agent": "random", "episodes": 1, "step_mul": 480}
    lengths = [evaluate(**options, save_replay=saved).lengths for saved in (False, True)]
    assert lengths == [(4,), (4,)]  # Of its 1,920 game loops.
