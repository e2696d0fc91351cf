import json
import shutil

import numpy as np
import pytest
from pysc2.env import run_loop, sc2_env
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sc2agents import GameError, UsageError, evaluate, load_agent, train
from sc2agents.run.checkpoint import Checkpoint
from sc2agents.sim import RULES_VERSION
from tests.helpers import ROOT, assert_same, folder_contents, learning, probe, read_csv


@pytest.fixture(scope="module")
def beacon_run(tmp_path_factory):
    """Copy it before changing it."""
    folder = tmp_path_factory.mktemp("run é")
    options = {"resolution": 16, "timesteps": 20_000, "episodes": 32, "eval_every": 10**6}
    options |= {"algorithm": "a2c", "backend": "sim", "replay_dir": folder.parent / "replays"}
    return train(map="MoveToBeacon", run_dir=folder, seed=1, **options)


@pytest.fixture
def copied_run(beacon_run, tmp_path):
    return shutil.copytree(beacon_run.run_dir, tmp_path / "copy")


def test_a_run_learns_and_keeps_the_scripts_scores_apart(beacon_run):
    folder = beacon_run.run_dir
    assert beacon_run.scores.mean > 20
    evaluation = json.loads((folder / "evaluation.json").read_text())
    assert evaluation["learned_from_script"]
    assert (evaluation["game"], evaluation["rules_version"]) == ("simulator", RULES_VERSION)
    last, episodes = read_csv(folder / "progress.csv")[-1], read_csv(folder / "monitor.csv")
    assert len(episodes) == int(last["episodes"]) == 2 * 28
    assert float(last["learner_score"]) == pytest.approx(
        np.mean([float(row["r"]) for row in episodes[-32:]]), abs=1e-3
    )
    assert float(last["learner_score"]) != float(last["script_score"]) > 22
    assert json.loads((folder / "monitor.csv").read_text().splitlines()[0][1:])["t_start"]
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    wanted = {"scores (simulator)/learner_score", "entropy/screen", "functions/Move_screen"}
    assert wanted <= set(events.Tags()["tensors"])
    assert events.Images("play (simulator)")[0].encoded_image_string.startswith(b"GIF")


@pytest.mark.slow
@pytest.mark.usefixtures("protocol_server", "without_xla")
def test_a_checkpoint_plays_through_pysc2_and_in_a_users_own_loop(beacon_run):
    folder = beacon_run.run_dir
    batched, through_pysc2 = (
        evaluate(run_dir=folder, backend=each, episodes=1, greedy=True) for each in ("sim", "sc2")
    )
    assert batched == through_pysc2
    agent = load_agent(folder)
    with sc2_env.SC2Env(
        map_name="MoveToBeacon",
        players=[sc2_env.Agent(sc2_env.Race.terran)],
        agent_interface_format=agent.interface_format,
        step_mul=agent.step_mul,
    ) as env:
        run_loop.run_loop([agent], env, max_episodes=1)
    assert agent.reward > 15


@pytest.mark.slow
@pytest.mark.usefixtures("without_xla")
def test_resuming_drops_the_rows_written_after_the_checkpoint(copied_run):
    rows, episodes = (read_csv(copied_run / name) for name in ("progress.csv", "monitor.csv"))
    for name, junk in (("progress.csv", "99999,1,1\n9"), ("monitor.csv", "-7,1,1\n-7,")):
        with (copied_run / name).open("a") as file:
            file.write(junk)
    train(run_dir=copied_run, resume=True, timesteps=20_500, episodes=1, save_replay=False)
    resumed = read_csv(copied_run / "progress.csv")
    assert resumed[: len(rows)] == rows
    assert [int(row["steps"]) for row in resumed[len(rows) :]] == [20_480, 20_736]
    assert read_csv(copied_run / "monitor.csv") == episodes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": "MoveToBeacon"}, "already holds a run. Add --resume"),
        ({"resume": True}, "has finished"),
        ({"resume": True, "timesteps": 10**6, "lr": 0.5}, "cannot resume with 0.5"),
        ({"map": "DefeatRoaches", "init_from": "RUN"}, "trained on MoveToBeacon, and does not fit"),
    ],
)
def test_a_refused_run_changes_nothing(copied_run, options, message):
    before = folder_contents(copied_run)
    options = {name: copied_run if value == "RUN" else value for name, value in options.items()}
    with pytest.raises(UsageError, match=message):
        train(run_dir=copied_run, **options)
    assert folder_contents(copied_run) == before


def test_a_damaged_or_newer_checkpoint_is_named(copied_run):
    best = copied_run / "best.npz"
    best.write_bytes(best.read_bytes()[:5000])
    with pytest.raises(UsageError, match=r"best\.npz is damaged"):
        evaluate(run_dir=copied_run)
    np.savez(best, description=json.dumps({"format": 99}))
    with pytest.raises(UsageError, match=r"format 99.*Upgrade"):
        evaluate(run_dir=copied_run)


@pytest.mark.slow
@pytest.mark.usefixtures("without_xla")
def test_a_seed_repeats_a_run_with_its_normalisers(tmp_path):
    def model(name, seed):
        train(
            env="CartPole-v1",
            run_dir=tmp_path / name,
            seed=seed,
            timesteps=512,
            episodes=1,
            normalize_obs=True,
            normalize_reward=True,
        )
        return Checkpoint.load(tmp_path / name / "latest.npz").state.weights

    first = model("first", 1)
    assert_same(first, model("again", 1))
    assert (first["value/kernel"] != model("other", 2)["value/kernel"]).any()
    assert first["observation_sums"][0].tolist() == [512] * 4
    assert first["return_sums"][0] == 512


@pytest.mark.usefixtures("without_xla")
def test_a_run_stops_at_its_score(tmp_path):
    train(env=probe("Ending"), run_dir=tmp_path, stop_score=3, eval_every=256)
    assert read_csv(tmp_path / "progress.csv")[-1]["steps"] == "256"


@pytest.mark.slow
@pytest.mark.usefixtures("without_xla")
def test_a_failing_worker_stops_the_run_with_the_cause_and_a_checkpoint(tmp_path):
    with pytest.raises(GameError, match="in the env"):
        train(env=probe("Broken"), algorithm="a3c", run_dir=tmp_path, nsteps=4)
    assert Checkpoint.load(tmp_path / "latest.npz").state.counters.updates > 0


@pytest.mark.usefixtures("without_xla")
@pytest.mark.parametrize("name", ["defence", "kiting", "maze", "my_game"])
@pytest.mark.slow
def test_a_scenario_file_trains_and_only_a_variation_has_a_teacher(name, tmp_path):
    options = {"resolution": 8, "step_mul": 160, "num_envs": 2, "timesteps": 64, "episodes": 1}
    train(
        map=ROOT / "maps" / f"{name}.toml",
        network="mlp",
        run_dir=tmp_path,
        eval_every=10**6,
        **options,
    )
    assert Checkpoint.load(tmp_path / "latest.npz").state.counters.steps >= 64
    assert json.loads((tmp_path / "evaluation.json").read_text())["learned_from_script"] == (
        name == "my_game"
    )
    assert evaluate(run_dir=tmp_path, episodes=1).map == f"{name}.toml"
    assert load_agent(tmp_path).env_options["map"] == str(ROOT / "maps" / f"{name}.toml")


def test_a_recurrent_policy_of_another_library_gets_its_state_back():
    seen = []

    def predict(observations, state=None, episode_start=None):
        seen.append((state, episode_start[0]))
        return np.zeros((len(episode_start), 5), int), (state or 0) + 1

    evaluate(map="MoveToBeacon", agent=predict, episodes=1, step_mul=640)
    assert seen == [(None, True), (1, False), (2, False)]


@pytest.mark.parametrize("name", ["MoveToBeacon", "3m"])
def test_an_algorithms_agent_is_scored_with_the_view_and_pace_that_it_learned_with(name):
    with learning(map=name, network="mlp", step_mul=64, num_envs=2, eager=True) as learner:
        own, told, faster = (
            evaluate(map=name, agent=learner.agent(), episodes=1, **view).lengths
            for view in ({}, {"step_mul": 64}, {"step_mul": 32})
        )
    assert own == told != faster
