"""`eval --save_dataset`, and reading what it wrote."""

import json
import tracemalloc

import minari
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer

from sc2agents import Dataset, UsageError, evaluate, make_env
from sc2agents.cli.main import main
from sc2agents.evaluation import datasets
from sc2agents.evaluation.scores import Scores
from sc2agents.spec.batches import take
from sc2agents.spec.interface import GymInterface
from sc2agents.spec.seeds import Purpose
from tests.helpers import assert_same
from tests.teams.toys import duel


def replay(env, row, episodes):
    """Plays the actions of one env's episodes again, and checks each transition."""
    with env:
        observation = env.reset()
        for episode in episodes:
            for step, action in enumerate(episode.actions):
                assert_same(take(observation, row), take(episode.observations, step))
                observation, rewards, done, info = env.step(np.array([action]))
                assert (rewards[row], done[row]) == (
                    episode.rewards[step],
                    step == len(episode.actions) - 1,
                )
            assert_same(take(info.final_observation, row), take(episode.observations, -1))


@pytest.mark.parametrize(
    ("name", "options"), [("3m", {}), ("MoveToBeacon", {"actions": "orders", "resolution": 16})]
)
def test_playing_a_datasets_actions_again_gives_its_transitions(name, options, tmp_path):
    path = tmp_path / "data.npz"
    scores = evaluate(map=name, agent="random", episodes=2, save_dataset=path, **options)
    episodes = list(Dataset(path))
    assert [each.rewards.sum() for each in episodes] == pytest.approx(scores.scores)
    steps = [each.infos.get("durations", np.ones(len(each.actions))).sum() for each in episodes]
    assert steps == list(scores.lengths)
    replay(make_env(name, 1, **options).but(purpose=Purpose.REPORTING), 0, episodes[:1])
    assert [each.name for each in tmp_path.iterdir()] == ["data.npz"]


def test_a_teams_file_has_masks_and_keeps_terminations_apart(tmp_path, capsys):
    path, battle = tmp_path / "data.npz", duel(tmp_path, extra="[team]")
    line = "--agent random --episodes 300 --json"  # Some envs play two.
    assert main(["eval", "--map", battle, *line.split(), "--save_dataset", str(path)]) == 0
    printed, data = json.loads(capsys.readouterr().out), np.load(path)
    assert data["episode_lengths"].tolist() == printed["lengths"]
    assert data["episode_won"].tolist() == printed["won"]
    assert 0 < printed["win_rate"] == np.mean(printed["won"]) < 1
    ends = np.cumsum(printed["lengths"]) - 1
    assert np.flatnonzero(data["terminations"] | data["truncations"]).tolist() == ends.tolist()
    # A battle is cut short just if both sides still have units.
    fights_on = (data["final_observations/available"][..., 0] == 0).any(axis=1) & ~data[
        "episode_won"
    ]
    assert data["truncations"][ends].tolist() == fights_on.tolist()
    assert not (data["terminations"] & data["truncations"]).any()
    assert np.take_along_axis(data["observations/available"], data["actions"][..., None], 2).all()
    assert (data["observations/recent_actions"][ends[:-1] + 1] == -1).all()
    assert json.loads(str(data["description"]))["game"] == "simulator"


def test_minari_takes_the_episodes_as_they_are(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    evaluate(map="3m", agent="scripted", episodes=2, save_dataset=tmp_path / "data.npz")
    data = Dataset(tmp_path / "data.npz")
    with pytest.warns(UserWarning, match="is set to None|env_spec"):
        minari.create_dataset_from_buffers(
            "3m/script-v0",
            (EpisodeBuffer(**episode._asdict()) for episode in data),
            observation_space=data.observation_space,
            action_space=data.action_space,
        )
    for ours, theirs in zip(data, minari.load_dataset("3m/script-v0"), strict=True):
        assert_same(ours.observations, theirs.observations)
        assert (ours.actions == theirs.actions).all()
        assert (ours.terminations == theirs.terminations).all()


def write_counting(path, episodes, width=1, broken=()):
    """Two envs with episodes of two steps. An observation is the number of its episode."""
    both, nothing = np.ones(2, bool), np.zeros(2, np.float32)
    with datasets.dataset_writer(path, GymInterface((width,), (2,), 0)) as writer:
        for episode in range(0, episodes, 2):
            numbers = np.array([episode, episode + 1], np.float32)
            seen = numbers[:, None].repeat(width, axis=1)
            for ended in (~both, both):
                step = {"rewards": nothing, "terminations": ended, "truncations": ~both}
                writer.add_steps(both, seen, [0, 1], **step)
            writer.end_episodes(both, -seen, ~np.isin(numbers, broken))
        writer.save(Scores("counting", "Gymnasium", (0.0,) * (episodes - len(broken))))


def test_an_episode_that_was_broken_off_is_left_out(tmp_path):
    write_counting(tmp_path / "data.npz", 6, broken=[2])
    seen = [episode.observations[:, 0].tolist() for episode in Dataset(tmp_path / "data.npz")]
    assert seen == [[n, n, -n] for n in (0, 4, 1, 3, 5)]


def test_memory_does_not_grow_with_the_episodes(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "_BUFFER_BYTES", 2**18)

    def peak(episodes):
        tracemalloc.start()
        write_counting(tmp_path / "data.npz", episodes, width=2**13)
        assert sum(1 for _ in Dataset(tmp_path / "data.npz")) == episodes
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(200) < 1.2 * peak(20) < 2**22  # The 200 hold 19 MB.


def test_what_a_policy_writes_into_its_observation_is_not_saved(tmp_path):
    def scribbling(observation):
        observation["player"][:] = 77
        return np.zeros((1, 5), int)

    path = tmp_path / "data.npz"
    evaluate(map="MoveToBeacon", agent=scribbling, episodes=1, step_mul=480, save_dataset=path)
    assert (np.load(path)["observations/player"] != 77).all()


@pytest.mark.slow
def test_a_pysc2_agents_own_actions_are_saved(tmp_path):
    agent, path = "pysc2.agents.scripted_agent.MoveToBeacon", tmp_path / "data.npz"
    evaluate(map="MoveToBeacon", agent=agent, episodes=1, save_dataset=path)
    data = Dataset(path)
    functions = np.array(data.description["interface"]["functions"])
    assert set(functions[next(iter(data)).actions[:, 0]]) == {7, 331}  # select_army, Move_screen.


def test_bad_paths_are_refused_and_no_checkpoint_is_overwritten(tmp_path):
    np.savez(tmp_path / "best.npz", weights=[1])
    for message, options in {
        "would be overwritten": {"save_dataset": tmp_path / "best.npz"},
        "save_dataset must end in .npz": {"save_dataset": "data.csv"},
        "There is no folder": {"save_dataset": "nowhere/data.npz"},
        "neither --render nor --save_replay": {"save_dataset": "data.npz", "save_replay": True},
    }.items():
        with pytest.raises(UsageError, match=message):
            evaluate(map="3m", agent="random", **options)
    with pytest.raises(UsageError, match="is no dataset"):
        Dataset(tmp_path / "best.npz")
