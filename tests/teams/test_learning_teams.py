"""Each algorithm really learns."""

import keras
import pytest

import sc2agents
from sc2agents.evaluation.playing import play_episodes
from tests.helpers import TEAM_ALGORITHMS
from tests.teams.toys import TwoStepGame, duel


class Small(sc2agents.Network):
    def call(self, inputs):
        return keras.ops.relu(self.named_dense("hidden", inputs["vector"], 32))


@pytest.mark.usefixtures("without_xla")
@pytest.mark.parametrize(("kind", "payoff"), [("QMIX", 8), ("VDN", 7)])
def test_qmix_solves_the_two_step_game_and_vdn_does_not(kind, payoff):
    """As in the paper, all training actions are random."""
    config = sc2agents.TeamQConfig(
        seed=1, lr=1e-2, td_lambda=0.0, exploration_final_eps=1.0, nsteps=2, batch_episodes=128,
        episodes_per_update=8, target_update_episodes=128,
    )  # fmt: skip
    learner = getattr(sc2agents, kind)(TwoStepGame(), Small, config).learn(6000)
    assert play_episodes(learner.agent(), TwoStepGame(1), 1, "").scores == (payoff,)


@pytest.mark.usefixtures("without_xla")
@pytest.mark.parametrize("algorithm", TEAM_ALGORITHMS)
def test_every_algorithm_learns_a_users_battle_with_a_users_network(algorithm, tmp_path):
    kind, env = (
        getattr(sc2agents, algorithm.upper()),
        sc2agents.make_env(duel(tmp_path, extra="[team]")),
    )
    own = {"minibatches": 4} if "ppo" in algorithm else {"episodes_per_update": 16}
    learner, rates = kind(env, Small, kind.config_class(seed=1, lr=1e-2, **own)), []
    learner.learn(8000, [lambda _, metrics: rates.append(metrics["learner_win_rate"])])
    assert rates[0] < 0.3
    assert rates[-1] > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("network", ["sets", "sets-gru", "rnn"])
@pytest.mark.parametrize("algorithm", ["qmix", "mappo"])
def test_every_network_learns_3m(algorithm, network, tmp_path):
    options = {"algorithm": algorithm, "network": network, "seed": 1}
    run = sc2agents.train(map="3m", run_dir=tmp_path / "run", save_replay=False, **options)
    assert run.scores.win_rate > 0.7  # Random play never wins.
