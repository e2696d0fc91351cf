"""Faults in games and workers. The games are real PySC2 processes on the protocol."""

import errno
import os
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import psutil
import pytest

from sc2agents import GameError, make_env, shell
from sc2agents.cli.main import main
from sc2agents.distributed import reaper
from sc2agents.distributed.workers import LocalWorkers, WorkerLostError
from sc2agents.envs.interfaces import make_interface
from sc2agents.envs.sc2.env import PySC2Env
from sc2agents.envs.vector import in_turn
from sc2agents.envs.workers import Placement, shards_of
from sc2agents.sim.scenarios import load_scenario
from tests.helpers import ROOT, has_ended, wait_until
from tests.probes import Broken

BEACON = load_scenario("MoveToBeacon")
INTERFACE = make_interface(BEACON, 8)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("crash", "exit code 11"),
        pytest.param("hang", "timed out", marks=pytest.mark.slow),
        pytest.param("garbage", "DecodeError", marks=pytest.mark.slow),
    ],
)
def test_a_game_that_fails_is_replaced_and_its_episode_does_not_count(
    fake_game, caplog, fault, said
):
    before = set(psutil.Process().children(recursive=True))
    waits = INTERFACE.actions.rows(1)
    with make_env("MoveToBeacon", 1, backend="sc2", resolution=8, game_timeout=20) as env:
        env.reset()
        assert env.interface == INTERFACE
        started = set(psutil.Process().children(recursive=True)) - before
        last = env.step(waits).observation
        (fake_game / fault).touch()
        observation, reward, done, info = env.step(waits)
        assert done[0]
        assert info.truncated[0]
        assert not info.terminated[0]
        assert not info.scored[0]
        assert reward[0] == 0
        assert info.final_observation["game_loop"] == last["game_loop"] > observation["game_loop"]
        warning = caplog.text
        assert said in warning
        assert "Traceback" not in warning
        assert [env.step(waits).info.scored[0] for _ in range(4)] == [False, False, False, True]
    wait_until(
        lambda: all(
            has_ended(each) or "resource_tracker" in str(each.cmdline()) for each in started
        )
    )


def test_repeated_failure_stops_with_the_cause():
    shards = shards_of(partial(in_turn, Broken), [0], 1)
    with Placement(in_process=True).join(shards, 60) as env, pytest.raises(GameError) as failure:
        list(map(env.step, np.zeros((1000, 1), int)))
    assert failure.match(r"(?s)failed 4 times without finishing an episode.*in the env")


@pytest.mark.slow
def test_a_launch_is_tried_again_and_then_shows_the_games_own_words(fake_game):
    for number in range(5):
        (fake_game / f"refuse{number}").touch()
    with PySC2Env(BEACON, INTERFACE) as env:
        with pytest.raises(GameError, match=r"(?s)3 times.*exit code 127.*libGL.so.1 is missing"):
            env.reset(seed=0)
        assert env.reset(seed=0)[1]["game"].startswith("4.10")


@pytest.mark.parametrize(
    ("request_name", "doing"),
    [
        ("create_game", "loading the map"),
        pytest.param("join_game", "loading the map", marks=pytest.mark.slow),
        pytest.param("restart_game", "beginning an episode", marks=pytest.mark.slow),
    ],
)
def test_a_game_that_dies_before_an_episode_shows_its_own_words(fake_game, request_name, doing):
    (fake_game / f"die in {request_name}.").touch()
    with PySC2Env(BEACON, INTERFACE) as env, pytest.raises(GameError) as failure:
        [env.reset() for _ in range(2)]
    assert failure.match(f"(?s)while {doing}.*exit code 11.*Error signal: '11' in {request_name}")
    assert ("5.x editor" in str(failure.value)) == (doing == "loading the map")


@pytest.mark.slow
def test_a_map_that_always_kills_the_game_ends_a_command_without_a_traceback(fake_game, capfd):
    for number in range(4):
        (fake_game / f"die in create_game.{number}").touch()
    assert main(["eval", "--map", "MoveToBeacon", "--agent", "random", "--episodes", "1"]) == 1
    said = capfd.readouterr().err
    assert "5.x editor" in said
    assert "Traceback" not in said
    assert len(said.splitlines()) < 30


def test_on_windows_the_reaper_is_out_of_ctrl_cs_reach_and_may_die(monkeypatch):
    class DeadReaper:
        def __init__(self, command, stdin, text, **keywords):
            self.stdin = self
            started.append(keywords)

        def write(self, _):
            raise OSError(errno.EINVAL, "Invalid argument")

        def communicate(self):
            started.append("ended")

    started = []
    monkeypatch.setattr(shell, "on_windows", lambda: True)
    monkeypatch.setattr(subprocess, "Popen", DeadReaper)
    monkeypatch.setattr(reaper, "_reapers", [])
    monkeypatch.setattr(reaper, "_guarded", {})
    reaper.guard(1234)
    reaper.release(1234)
    assert started == [{"creationflags": 0x200}, "ended"]


class Unreadable:
    def __reduce__(self):
        return int, ("not a number",)


def talker():
    request = yield os.getpid()
    while True:
        request = yield Unreadable() if request == "garbage" else len(request)


@pytest.mark.slow
def test_a_worker_that_talks_garbage_or_stalls_in_a_long_message_is_lost():
    workers = LocalWorkers([talker], timeout=1, start_timeout=300)
    try:
        pid = workers.reply(0)
        workers.send(0, "garbage", timeout=60)
        with pytest.raises(WorkerLostError, match="cannot be read"):
            workers.reply(0)
        os.kill(pid, signal.SIGSTOP)
        workers.send(0, bytes(10**7))
        with pytest.raises(WorkerLostError, match="did not answer"):
            workers.reply(0)
    finally:
        workers.close()


@pytest.mark.slow
def test_a_stalled_game_in_the_trainers_own_process_does_not_outlive_its_sigkill(
    fake_game, tmp_path
):
    program = (
        "import sc2agents, time; env = sc2agents.make_vec_env('MoveToBeacon', vec_env='dummy'); "
        "env.reset(); print(flush=True); time.sleep(600)"
    )
    (scratch := tmp_path / "scratch").mkdir()
    with psutil.Popen(
        [sys.executable, "-c", program],
        cwd=ROOT,
        stdout=-1,
        env=os.environ | {"TMPDIR": str(scratch)},
    ) as parent:
        try:
            parent.stdout.readline()
            family = parent.children(recursive=True)
            next(each for each in family if "-port" in each.cmdline()).suspend()
            assert list(scratch.glob("sc-*"))
        finally:
            parent.kill()
    wait_until(lambda: all(map(has_ended, family)))
    assert not list(scratch.glob("sc-*"))
