"""Nothing is lost: stopping and resuming, checkpoints, and runs that go wrong."""

import errno
import shutil
import signal
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from sc2agents import A2C, GameError, UsageError, evaluate, make_env, train
from sc2agents.networks.graphs import values_of
from sc2agents.run import memory
from sc2agents.run.callbacks import Health
from sc2agents.run.checkpoint import Checkpoint, RunFolder
from tests.helpers import assert_same, folder_contents, learning, probe, read_csv, resolved

pytestmark = pytest.mark.usefixtures("without_xla")
BRIEF = {"seed": 1, "episodes": 1, "eval_every": 10**6, "log": "stdout"}
ON_A_MAP = BRIEF | {
    "resolution": 8,
    "step_mul": 160,
    "num_envs": 4,
    "nsteps": 4,
    "save_replay": False,
}


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "ppo", "vary_rules": True, "stagger": True, "normalize_reward": True},
        pytest.param(
            {"algorithm": "deepq", "learning_starts": 8, "train_freq": 8}, marks=pytest.mark.slow
        ),
    ],
)
def test_a_run_that_is_stopped_and_resumed_ends_as_an_unbroken_one(options, tmp_path):
    options = ON_A_MAP | {"map": "MoveToBeacon", "network": "mlp", "timesteps": 160} | options
    train(run_dir=tmp_path / "whole", **options)

    def terminate(algorithm, _):
        if algorithm.counters.updates == 2:
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(KeyboardInterrupt):
        train(run_dir=tmp_path / "broken", callbacks=[terminate], **options)
    assert 0 < RunFolder(tmp_path / "broken").load("latest").state.counters.steps < 160
    train(run_dir=tmp_path / "broken", resume=True)
    whole, broken = (RunFolder(tmp_path / name).load("latest") for name in ("whole", "broken"))
    assert_same(whole.state.weights, broken.state.weights)
    episodes = [
        [row["r"] for row in read_csv(tmp_path / name / "monitor.csv")]
        for name in ("whole", "broken")
    ]
    assert episodes[0] == episodes[1] != []


def test_a_signal_in_the_last_update_stops_the_run_too(tmp_path):
    def terminate(algorithm, _):
        if algorithm.progress == 1:
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(KeyboardInterrupt):
        train(env=probe("Match"), run_dir=tmp_path, timesteps=256, callbacks=[terminate], **BRIEF)
    assert not RunFolder(tmp_path).evaluation.exists()
    assert train(run_dir=tmp_path, resume=True).scores


def test_episodes_go_on_from_a_saved_state_only_if_its_update_was_whole(monkeypatch):
    with learning(map="MoveToBeacon", network="mlp", timesteps=16, **ON_A_MAP) as algorithm:
        algorithm.learn(16)
        assert algorithm.restore(algorithm.state())
        monkeypatch.setattr(algorithm, "update", lambda _: signal.default_int_handler(0, None))
        with pytest.raises(KeyboardInterrupt):
            algorithm.learn(64)
        assert not algorithm.restore(algorithm.state())


@pytest.fixture
def folder(tmp_path):
    train(env=probe("Match"), run_dir=tmp_path / "run", timesteps=1024, save_every=0, **BRIEF)
    return RunFolder(tmp_path / "run")


def test_a_damaged_newest_checkpoint_gives_way_to_the_one_before(folder, caplog):
    assert sorted(path.name for path in folder.path.glob("*.npz")) == [
        "best.npz",
        "latest.npz",
        "previous-1.npz",
        "previous-2.npz",
    ]
    content = bytearray(folder.latest.read_bytes())
    content[len(content) // 2] ^= 1
    folder.latest.write_bytes(content)
    train(run_dir=folder.path, resume=True, timesteps=2048)
    assert "latest.npz is damaged. Taking the checkpoint before it" in caplog.text
    assert [int(row["steps"]) for row in read_csv(folder.progress)] == list(range(256, 2049, 256))


def test_a_kill_at_any_point_of_a_save_leaves_a_checkpoint(folder, tmp_path, monkeypatch):
    checkpoint, rename = folder.load("latest"), Path.replace
    for renames in range(4):
        copy, left = RunFolder(shutil.copytree(folder.path, tmp_path / str(renames))), [0] * renames
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", lambda *paths, left=left: (left.pop(), rename(*paths)))
            with pytest.raises(IndexError):
                copy.save_latest(checkpoint)
        assert copy.load("latest").state.counters.steps == 1024


def test_a_run_that_evaluates_only_at_its_end_keeps_its_last_weights_when_extended(folder):
    best = Checkpoint.load(folder.best)
    best.state.counters.best_score = 1000.0  # By luck.
    best.save(folder.best)
    train(run_dir=folder.path, resume=True, timesteps=2048)
    assert Checkpoint.load(folder.best).state.counters.steps == 2048


def test_an_extended_run_that_is_cut_short_has_no_closing_evaluation(folder):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(run_dir=folder.path, resume=True, timesteps=4096, callbacks=[interrupt])
    assert (folder.best.exists(), folder.evaluation.exists()) == (True, False)


def test_a_full_disk_is_named_and_loses_nothing(folder, monkeypatch):
    def run_out_of_space(file, **_):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, "No space left")

    before = folder_contents(folder.path)
    monkeypatch.setattr(np, "savez", run_out_of_space)
    with pytest.raises(UsageError, match=r"is full.*--resume"):
        train(run_dir=folder.path, resume=True, timesteps=2048)
    assert folder_contents(folder.path) == before


def test_two_runs_cannot_share_a_folder(tmp_path):
    with RunFolder(tmp_path / "run").held():
        for options in ({"env": probe("Match")}, {"resume": True}):
            with pytest.raises(UsageError, match="Another run is using"):
                train(run_dir=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("algorithm", ["a2c", "acktr", "deepq"])
def test_a_loss_that_is_not_finite_reaches_nothing(algorithm):
    options = {"learning_starts": 0} if algorithm == "deepq" else {}
    with learning(env=probe("Match"), algorithm=algorithm, **options) as learner:
        rollout, _ = learner.collect()
        if algorithm != "deepq":
            learner.update(rollout)
        before = learner.get_weights()
        rollout.inputs["observation"][:] = np.nan
        rollout.rewards[:] = np.nan
        assert np.isnan(learner.update(rollout)["gradient_norm"])
    assert_same(learner.get_weights(), before)
    assert all(np.isfinite(array).all() for array in values_of(learner.training_variables).values())


def test_a_loss_that_stays_so_stops_the_run_with_a_sound_checkpoint(tmp_path, caplog):
    with pytest.raises(GameError, match=r"(?s)not finite 20 times.*--resume"):
        train(env=probe("Poisoned"), run_dir=tmp_path, nsteps=2, **BRIEF)
    assert caplog.text.count("update was skipped") == 1
    assert all(
        np.isfinite(array).all()
        for array in Checkpoint.load(tmp_path / "latest.npz").state.weights.values()
    )


def warns_of_collapse(caplog, updates):
    health, warnings = Health(), []
    for no_ops, metrics in updates:
        functions = Counter(no_op=no_ops, select_army=10_000 - no_ops)
        algorithm = SimpleNamespace(activity=SimpleNamespace(functions=functions))
        health.on_update(algorithm, {"imitation_weight": 0} | metrics)
        warnings.append("collapsed" in caplog.text and "--ent_coef" in caplog.text)
        caplog.clear()
    return warnings


def test_a_collapse_to_no_op_is_warned_of_once(caplog):
    updates = [(no_ops, {}) for no_ops in (9000, 9990, 9990)]
    assert warns_of_collapse(caplog, updates) == [False, True, False]


@pytest.mark.parametrize(("score", "collapsed"), [(0, True), (25, False)])
@pytest.mark.parametrize("name", ["entropy", "entropy/screen"])
def test_lost_entropy_is_a_collapse_only_if_the_score_has_not_risen(name, score, collapsed, caplog):
    history = [{name: 1.5, "learner_score": 1}, {name: 0.01, "learner_score": score}]
    assert warns_of_collapse(caplog, [(0, each) for each in history]) == [False, collapsed]


def test_minutes_do_not_count_compiling_or_callbacks():
    class SlowToCompile(A2C):
        def loss(self, batch, output):
            time.sleep(0.4)  # Only while it is traced.
            return super().loss(batch, output)

    with SlowToCompile(make_env(probe("Match"), 2), "mlp") as a2c:
        a2c.learn(
            minutes=0.005, callbacks=[lambda *_: time.sleep(0.4 * (a2c.counters.updates == 2))]
        )
    assert a2c.counters.updates > 3
    assert a2c.counters.seconds >= 0.3


def test_a_checkpoints_file_serves_in_place_of_its_folder(folder):
    assert (
        evaluate(run_dir=folder.best, episodes=4).scores
        == evaluate(run_dir=folder.path, episodes=4).scores
    )


def test_the_advice_for_damaged_checkpoints_names_only_a_whole_one(folder):
    for path in folder.newest_first:
        path.write_bytes(b"PK")
    with pytest.raises(UsageError, match=r"best\.npz is whole"):
        train(run_dir=folder.path, resume=True, timesteps=2048)
    folder.best.write_bytes(b"")
    with pytest.raises(UsageError, match="has no whole checkpoint"):
        evaluate(run_dir=folder.path)


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"PK")])
def test_a_resumed_run_replaces_a_lost_best_checkpoint(folder, lose):
    latest = folder.load("latest")
    latest.state.counters.best_score = 99
    latest.save(folder.latest)
    lose(folder.best)
    train(run_dir=folder.path, resume=True, timesteps=1280)
    assert Checkpoint.load(folder.best).state.counters.steps == 1280


def test_logs_as_people_leave_them_do_not_block_a_resume(folder):
    folder.progress.write_text(semicolons := folder.progress.read_text().replace(",", ";"))
    folder.monitor.write_text("")
    shutil.rmtree(folder.path / "tensorboard", ignore_errors=True)
    (folder.path / "tensorboard").write_text("A file in the place of its folder.")
    train(run_dir=folder.path, resume=True, timesteps=1280, log="tensorboard")
    assert (folder.path / "progress-1.csv").read_text() == semicolons
    assert [row["steps"] for row in read_csv(folder.progress)] == ["1280"]
    assert folder.monitor.read_text().splitlines()[1] == "r,l,t"


def test_a_run_that_cannot_fit_is_refused_with_its_estimate(tmp_path):
    with pytest.raises(UsageError, match=r"needs about [\d,.]+ GB.*--nsteps"):
        train(
            network="fullyconv",
            resolution=256,
            num_envs=4000,
            nsteps=512,
            run_dir=tmp_path / "run",
        )
    assert not (tmp_path / "run").exists()


def test_the_default_pool_of_real_games_fits_the_machine(fake_game, monkeypatch):
    assert resolved(algorithm="a2c").total_envs == 4
    monkeypatch.setattr(memory, "total_bytes", lambda: 5e9)
    assert resolved(algorithm="a2c").total_envs == 2
