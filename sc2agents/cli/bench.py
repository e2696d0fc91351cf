"""The `bench` command. Each of its parts yields (what was measured, value) as it goes."""

import itertools
import json as json_module
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import psutil

from sc2agents.cli.flags import Command, Flag
from sc2agents.envs.interfaces import make_interface
from sc2agents.envs.sc2.env import PySC2Env
from sc2agents.envs.sc2.installation import simulator_as_game
from sc2agents.envs.sim import SimVecEnv
from sc2agents.envs.vector import VecEnv, in_turn
from sc2agents.errors import check_range, choose
from sc2agents.networks import prepare_tensorflow
from sc2agents.run.resolve import resolve
from sc2agents.scripted.agents import RandomAgent
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.interface import Interface
from sc2agents.spec.minigames import MINI_GAMES

Measurements = Iterator[tuple[str, float]]

_NUM_ENVS = 256
_SHARDS = "CollectMineralShards"


def _random_steps(env: VecEnv, interface: Interface) -> Iterator[float]:
    """Plays at random, and yields the seconds that each step took the envs."""
    agent, observation = RandomAgent(interface, 0), env.reset()
    done = np.ones(env.num_envs, bool)
    while True:
        actions, started = agent.act(observation, done), time.perf_counter()
        observation, _, done, _ = env.step(actions)
        yield time.perf_counter() - started


def _steps_per_second(steps: Iterator[float], num_envs: int, seconds: float) -> float:
    next(steps)  # The first step loads the compiled engine.
    count, spent = 0, 0.0
    while spent < seconds:
        count, spent = count + num_envs, spent + next(steps)
    return count / spent


def _cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return float(times.user + times.system)


def backends(seconds: float) -> Measurements:
    """Random play at 32 pixels with each map's own layers and functions, on one thread."""
    for name in MINI_GAMES:
        scenario = load_scenario(name)
        interface = make_interface(scenario)
        with SimVecEnv(scenario, interface, range(_NUM_ENVS)) as env:
            batched = _steps_per_second(_random_steps(env, interface), _NUM_ENVS, seconds)
        ours = psutil.Process()
        others = set(ours.children())
        with (
            simulator_as_game(),
            in_turn(partial(PySC2Env, scenario, interface), [0]) as env,
        ):
            steps = _random_steps(env, interface)
            next(steps)
            (server,) = (new for new in set(ours.children()) - others if "-listen" in new.cmdline())
            before = _cpu_seconds(server), _cpu_seconds(ours)
            protocol = _steps_per_second(steps, 1, max(seconds, 0.2))
            share = (_cpu_seconds(server) - before[0]) / (_cpu_seconds(ours) - before[1])
        yield f"{name}: batched simulator, steps/s", batched
        yield f"{name}: one PySC2 process, steps/s", protocol
        yield f"{name}: batched over protocol", batched / protocol
        yield f"{name}: server's CPU time over PySC2's", share


def scaling(seconds: float) -> Measurements:
    """Measures how speed and memory scale with envs and threads.

    The settings take turns, so they meet the same part of the episode and the same noise.
    """
    scenario = load_scenario("DefeatRoaches")
    interface = make_interface(scenario)
    settings = (_NUM_ENVS, 1), (10 * _NUM_ENVS, 1), (10 * _NUM_ENVS, 2)
    with SimVecEnv(scenario, interface, [0]) as env:  # Loading the engine takes memory too.
        next(_random_steps(env, interface))
    envs, players, memory = [], [], []
    for num_envs, threads in settings:
        tracemalloc.start()
        envs.append(SimVecEnv(scenario, interface, range(num_envs), threads))
        players.append(_random_steps(envs[-1], interface))
        next(players[-1])
        memory.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    spent = np.zeros(len(settings))
    while spent.sum() < 3 * seconds:
        spent += [sum(itertools.islice(player, 4)) for player in players]
    for env in envs:
        env.close()
    yield "DefeatRoaches: 2 threads over 1, steps/s", spent[1] / spent[2]
    yield "DefeatRoaches: ten times the envs, time", spent[1] / spent[0]
    yield "DefeatRoaches: ten times the envs, memory", memory[1] / memory[0]


def train_for(seconds: float, **options: Any) -> tuple[float, float]:
    """Returns samples per second after starting and compiling, and the game's share of the time."""
    experiment = resolve({"seed": 0} | options).experiment
    samples, in_game, spent, clock = 0, 0.0, 0.0, 0.0

    def count(algorithm: Any, _metrics: object) -> None:
        nonlocal samples, in_game, spent, clock
        took, clock = algorithm.counters.seconds - clock, algorithm.counters.seconds
        if took and not getattr(algorithm, "is_starting_workers", False):
            samples += algorithm.activity.steps
            in_game += algorithm.activity.game_seconds
            spent += took
        if spent >= seconds:
            algorithm.stop()

    with experiment.make_algorithm(experiment.make_env()) as algorithm:
        algorithm.learn(10**12, [count])
    return samples / spent, in_game / spent


def training(seconds: float) -> Measurements:
    """A2C with the default preset: acting, labelling and learning."""
    prepare_tensorflow("fullyconv")
    options = {"map": _SHARDS, "algorithm": "a2c", "backend": "sim", "resolution": 32}
    fast, game_share = train_for(3 * seconds, **options)
    yield f"{_SHARDS}: fullyconv-fast, samples/s", fast
    yield f"{_SHARDS}: the game's share of that time, %", 100 * game_share
    paper, _ = train_for(3 * seconds, network="fullyconv", **options)
    yield f"{_SHARDS}: fullyconv, samples/s", paper
    yield f"{_SHARDS}: fullyconv-fast over fullyconv", fast / paper


PARTS: dict[str, Callable[[float], Measurements]] = {
    "backends": backends,
    "scaling": scaling,
    "training": training,
}


def _run(only: str | None = None, seconds: float = 3.0, json: bool = False) -> None:

    check_range("seconds", seconds, 0.01, 600.0)
    results = {}
    for part in [choose("part", only, PARTS)] if only is not None else PARTS:
        for name, value in PARTS[part](seconds):
            results[name] = value
            print(
                f"{name:<72}{value:>12,.{0 if value >= 100 else 2}f}",
                file=sys.stderr if json else sys.stdout,
                flush=True,
            )
    if json:
        print(json_module.dumps(results))


COMMAND = Command(
    "Measure the simulator and the networks on this machine.",
    {
        "only": Flag(str, "Just one part. [backends|scaling|training]"),
        "seconds": Flag(float, "Length of each measurement; 3 by default."),
        "json": Flag(bool, "Print one JSON object and nothing else."),
    },
    _run,
)
