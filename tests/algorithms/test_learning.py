"""Whole runs, through the public functions, on envs that call for one skill each."""

import pytest

from sc2agents import evaluate, train
from tests.helpers import probe, read_csv, slow_but

pytestmark = pytest.mark.usefixtures("without_xla")
QUICK = {
    "a2c": {"nsteps": 4, "lr": 3e-3},
    "ppo": {"nsteps": 16, "lr": 3e-3, "epochs": 2},
    "acktr": {"nsteps": 4, "max_kl": 0.01},
    "a3c": {"nsteps": 8, "lr": 3e-3},
    "impala": {"nsteps": 8, "lr": 3e-3},
    "deepq": {"learning_starts": 100, "train_freq": 32, "target_network_update_freq": 200},
    "async-q": {"nsteps": 4, "lr": 3e-3, "target_network_update_freq": 200},
}


def trained(folder, env, algorithm, timesteps=4000, **options):
    options = QUICK[algorithm] | {"timesteps": timesteps, "eval_every": 10**6} | options
    return train(
        run_dir=folder, env=probe(env), algorithm=algorithm, seed=1, log="stdout", **options
    )


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", QUICK)
def test_every_algorithm_solves_a_one_step_probe(algorithm, tmp_path):
    assert trained(tmp_path, "Match", algorithm).scores.mean > 0.9


@pytest.mark.parametrize("algorithm", QUICK)
def test_every_algorithm_learns_from_a_delayed_reward_saves_resumes_and_evaluates(
    algorithm, tmp_path
):
    assert trained(tmp_path, "Delayed", algorithm, 8000).scores.mean > 0.9
    rows = read_csv(tmp_path / "progress.csv")
    train(run_dir=tmp_path, resume=True, timesteps=8500)
    resumed = read_csv(tmp_path / "progress.csv")
    assert resumed[: len(rows)] == rows
    assert int(resumed[-1]["steps"]) >= 8500
    assert evaluate(run_dir=tmp_path, checkpoint="latest", greedy=True).mean == 1


@pytest.mark.parametrize("algorithm", slow_but(["ppo"], ["a2c", "ppo", "acktr", "a3c", "impala"]))
def test_the_actor_critics_learn_continuous_actions(algorithm, tmp_path):
    trained(tmp_path, "Aim", algorithm)
    assert evaluate(run_dir=tmp_path, greedy=True).mean == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "algorithm", "options"),
    [
        ("Pair", "ppo", {}),
        ("Bandit", "a2c", {}),
        ("Match", "a2c", {"optimizer": "rmsprop", "lr": 1e-3}),
        ("Match", "a3c", {"workers": "processes"}),
        ("Match", "deepq", {"dueling": False, "prioritized": False}),
        ("Memory", "ppo", {"nstack": 2}),
        ("Picture", "a2c", {"vec_env": "dummy", "timesteps": 2500, "lr": 1e-3, "episodes": 40}),
    ],
)
def test_options_learn(env, algorithm, options, tmp_path):
    assert trained(tmp_path, env, algorithm, **options).scores.mean > 0.9


@pytest.mark.slow
def test_epsilon_explores_in_training_but_not_in_evaluation(tmp_path):
    trained(tmp_path, "Match", "a2c", epsilon=0.5)
    scores = [float(row["r"]) for row in read_csv(tmp_path / "monitor.csv")[-1000:]]
    assert sum(scores) / 1000 == pytest.approx(0.75, abs=0.05)
    assert evaluate(run_dir=tmp_path).mean > 0.9


@pytest.mark.slow
def test_four_way_q_learning_finds_the_beacon_saves_resumes_and_evaluates(tmp_path):
    options = {"map": "MoveToBeacon", "algorithm": "deepq-4way", "network": "mlp", "resolution": 16}
    options |= {"train_freq": 32, "target_network_update_freq": 500, "eval_every": 10**6}
    options |= {"save_replay": False}
    train(run_dir=tmp_path, timesteps=25_000, seed=1, episodes=8, log="stdout", **options)
    train(run_dir=tmp_path, resume=True, timesteps=26_000)
    assert evaluate(run_dir=tmp_path, episodes=8).mean > 8  # Random play scores 1.


@pytest.mark.slow
def test_pong_runs_saves_and_evaluates(tmp_path):
    options = {"env": "ale/pong-v5", "num_agents": 2, "vec_env": "dummy", "episodes": 1}
    run = train(run_dir=tmp_path, timesteps=64, eval_every=10**6, seed=1, log="stdout", **options)
    assert (run.scores.map, run.scores.game) == ("ALE/Pong-v5", "Gymnasium")
    assert -21 <= run.scores.mean < -15
