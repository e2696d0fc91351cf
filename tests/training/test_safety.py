"""Nothing is lost: stopping and resuming, checkpoints, and runs that go wrong."""

import errno
import shutil
import signal
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from sc2agents import GameError, UsageError, train
from sc2agents.networks.variables import values_of
from sc2agents.training import health, memory
from sc2agents.training.checkpoints import Checkpoint
from sc2agents.training.pool import Activity
from sc2agents.training.resolving import new_config
from sc2agents.training.run_folder import RunFolder
from tests.helpers import assert_same, folder_contents, learning, probe, read_csv

pytestmark = pytest.mark.usefixtures("without_xla")
BRIEF = {"seed": 1, "episodes": 1, "eval_every": 10**6, "log": "stdout"}
ON_A_MAP = BRIEF | {
    "resolution": 8,
    "step_mul": 160,
    "num_agents": 4,
    "nsteps": 4,
    "save_replay": False,
}


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "ppo", "vary_rules": True, "stagger": True, "normalize_reward": True},
        {"algorithm": "deepq", "learning_starts": 8, "train_freq": 8},
    ],
)
def test_a_run_that_is_stopped_and_resumed_ends_as_an_unbroken_one(options, tmp_path, monkeypatch):
    options = ON_A_MAP | {"map": "MoveToBeacon", "network": "mlp", "timesteps": 160} | options
    train(run_dir=tmp_path / "whole", **options)
    updates = iter(range(100))
    monkeypatch.setattr(
        health.Health,
        "check",
        lambda *_: next(updates) == 1 and signal.raise_signal(signal.SIGTERM),
    )
    with pytest.raises(KeyboardInterrupt):
        train(run_dir=tmp_path / "broken", **options)
    assert 0 < RunFolder(tmp_path / "broken").load("latest").counters.steps < 160
    train(run_dir=tmp_path / "broken", resume=True)
    whole, broken = (RunFolder(tmp_path / name).load("latest") for name in ("whole", "broken"))
    assert_same(whole.model, broken.model)
    episodes = [
        [row["r"] for row in read_csv(tmp_path / name / "monitor.csv")]
        for name in ("whole", "broken")
    ]
    assert episodes[0] == episodes[1] != []


@pytest.fixture
def folder(tmp_path):
    train(env=probe("Match"), run_dir=tmp_path / "run", timesteps=1024, save_every=0, **BRIEF)
    return RunFolder(tmp_path / "run")


def test_a_damaged_newest_checkpoint_gives_way_to_the_one_before(folder, capsys):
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
    assert "latest.npz is damaged. Taking the checkpoint before it" in capsys.readouterr().err
    assert [int(row["steps"]) for row in read_csv(folder.progress)] == list(range(256, 2049, 256))


def test_a_kill_at_any_point_of_a_save_leaves_a_checkpoint(folder, tmp_path, monkeypatch):
    checkpoint, rename = folder.load("latest"), Path.replace
    for renames in range(4):
        copy, left = RunFolder(shutil.copytree(folder.path, tmp_path / str(renames))), [0] * renames
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", lambda *paths, left=left: (left.pop(), rename(*paths)))
            with pytest.raises(IndexError):
                copy.save_latest(checkpoint)
        assert copy.load("latest").counters.steps == 1024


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
    with learning(env=probe("Match"), algorithm=algorithm, **options) as (learner, pool):
        rollout, _ = pool.collect(0)
        if algorithm != "deepq":
            learner.update(rollout, 0)
        before = values_of(learner.model.variables)
        rollout.inputs["observation"][:] = np.nan
        rollout.rewards[:] = np.nan
        assert np.isnan(learner.update(rollout, 0)["gradient_norm"])
    assert_same(values_of(learner.model.variables), before)
    assert all(np.isfinite(array).all() for array in values_of(learner.training_variables).values())


def test_a_loss_that_stays_so_stops_the_run_with_a_sound_checkpoint(tmp_path, capsys):
    with pytest.raises(GameError, match=r"(?s)not finite 20 times.*--resume"):
        train(env=probe("Poisoned"), run_dir=tmp_path, nsteps=2, **BRIEF)
    assert capsys.readouterr().err.count("update was skipped") == 1
    assert all(
        np.isfinite(array).all()
        for array in Checkpoint.load(tmp_path / "latest.npz").model.values()
    )


def test_a_collapse_to_no_op_is_warned_of_once(capsys):
    watch, warnings = health.Health(), []
    for no_ops in (9000, 9990, 9990):
        functions = Counter(no_op=no_ops, select_army=10_000 - no_ops)
        watch.check(Activity(10_000, [], 0, {}, functions, []), {})
        warnings.append("collapsed" in capsys.readouterr().err)
    assert warnings == [False, True, False]


def test_a_run_that_cannot_fit_is_refused_with_its_estimate(tmp_path):
    with pytest.raises(UsageError, match=r"needs about [\d,.]+ GB.*--nsteps"):
        train(
            network="fullyconv",
            resolution=256,
            num_agents=4000,
            nsteps=512,
            run_dir=tmp_path / "run",
        )
    assert not (tmp_path / "run").exists()


def test_the_default_pool_of_real_games_fits_the_machine(fake_game, monkeypatch):
    assert new_config({"algorithm": "a2c"}).games == 4
    monkeypatch.setattr(memory, "machine_bytes", lambda: 5e9)
    assert new_config({"algorithm": "a2c"}).games == 2
