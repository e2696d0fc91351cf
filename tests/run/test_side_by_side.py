"""Whole runs in processes of their own, and what becomes of a run's workers when it ends."""

import signal
import subprocess
import sys
from functools import partial

import psutil
import pytest

from sc2agents import GameError
from sc2agents.machine import usable_cores
from sc2agents.run import side_by_side
from sc2agents.run.checkpoint import RunFolder
from sc2agents.run.train import stop_requests
from tests.helpers import ROOT, has_ended, resolved, wait_until


def meet(folder, name):
    """In the place of `train`. Once both have begun, one fails and the other is stopped."""
    with stop_requests() as stop:
        print("has", usable_cores(), "core")
        (folder / name).touch()
        wait_until(lambda: len(list(folder.iterdir())) == 2)
        if name == "first":
            raise GameError("The first has failed")
        wait_until(stop.is_set)
    (folder / "saved").touch()


def test_runs_fill_the_cores_and_stop_together(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(side_by_side, "usable_cores", lambda: 2)
    runs = {name: partial(meet, tmp_path, name) for name in ("first", "second", "third")}
    with pytest.raises(GameError, match=r"^The first has failed$"):
        side_by_side.run_all(runs, resolved(map="3m"))
    assert {each.name for each in tmp_path.iterdir()} == {"first", "second", "saved"}
    assert "second | has 1 core\n" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("length", "gigabytes", "cores"),
    [({}, 64, [1, 4]), ({"minutes": 5}, 64, [1, 1]), ({}, 2.8, [1, 1, 3])],
)
def test_the_last_seed_gets_the_cores_that_memory_allows_unless_runs_go_by_the_clock(
    length, gigabytes, cores, monkeypatch
):
    given = []
    monkeypatch.setattr(side_by_side, "usable_cores", lambda: 4)
    monkeypatch.setattr(side_by_side, "free_bytes", lambda: gigabytes * 1e9)
    monkeypatch.setattr(side_by_side, "_run_in_processes", lambda _, each: given.append(each))
    side_by_side.run_all(dict.fromkeys("abcde"), resolved(map="3m", **length))
    assert given == cores


@pytest.mark.slow
@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_however_a_run_ends_it_leaves_a_checkpoint_and_no_worker(blow, tmp_path):
    flags = "--map 3m --network mlp --num_envs 8 --num_shards 2 --cores 2 --save_every 0"
    command = [sys.executable, ROOT / "run_agents.py", *flags.split(), "--run_dir", tmp_path]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as trainer:
        next(line for line in trainer.stdout if "the network is compiled" in line)
        family = trainer.children(recursive=True)
        assert any("LokyProcess" in str(each.cmdline()) for each in family)
        trainer.send_signal(blow)
        trainer.communicate()
    wait_until(lambda: all(map(has_ended, family)))
    assert RunFolder(tmp_path).load("latest").state.counters.steps > 0
