"""Evaluating checkpoints and other agents, and loading a checkpoint as a PySC2 agent."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from sc2agents.envs.factory import STEP_MULS, make_interface
from sc2agents.envs.installation import (
    describe_backend,
    prepare_backend,
    resolve_backend,
    simulator_as_game,
)
from sc2agents.errors import UsageError, check_range
from sc2agents.evaluation.playing import import_agent_class, play_pysc2_agent
from sc2agents.evaluation.scores import Scores
from sc2agents.scripted import make_expert
from sc2agents.scripted.pysc2_adapter import PySC2Agent
from sc2agents.scripted.random_agent import RandomAgent
from sc2agents.sim.scenarios import Scenario, load_scenario
from sc2agents.spec.agent import Agent
from sc2agents.spec.coordinates import parse_resolution
from sc2agents.spec.interface import Interface
from sc2agents.spec.seeds import MAX_SEED, Purpose, derive_seeds
from sc2agents.training.checkpoints import Checkpoint
from sc2agents.training.config import MAX_EPISODES, Config
from sc2agents.training.run_folder import RunFolder
from sc2agents.training.task import MapTask, Task, make_learner, score, task_of


def _agent_of(checkpoint: Checkpoint, seed: int, greedy: bool) -> Agent:
    config = replace(checkpoint.config, device="auto")  # It may have trained on another machine.
    learner = make_learner(config, checkpoint.interface, np.random.default_rng(seed))
    from sc2agents.networks.variables import assign

    assign(learner.model.variables, checkpoint.model)
    return learner.agent(seed, greedy)


def load_agent(
    run_dir: str | Path, *, checkpoint: str = "best", greedy: bool = False, seed: int = 0
) -> PySC2Agent:
    """A trained agent for an ordinary PySC2 loop. `checkpoint` is "best" or "latest"."""
    loaded = RunFolder(run_dir).load(checkpoint)
    if not isinstance(loaded.interface, Interface):
        raise UsageError(f"{run_dir} learned {loaded.config.env}, not a map. Use evaluate.")
    return PySC2Agent(_agent_of(loaded, seed, greedy), loaded.interface)


def evaluate(
    *,
    run_dir: str | Path | None = None,
    map: str | Path | None = None,
    agent: str | None = None,
    checkpoint: str | None = None,
    backend: str = "auto",
    resolution: int | str | None = None,
    step_mul: int | None = None,
    episodes: int = 100,
    seed: int = 0,
    greedy: bool = False,
) -> Scores:
    """Scores the checkpoint in `run_dir`, or `agent` on `map`, as the `eval` command does."""
    check_range("episodes", episodes, 1, MAX_EPISODES)
    check_range("seed", seed, 0, MAX_SEED)
    if (run_dir is None) == (agent is None) or (run_dir is None and map is None):
        raise UsageError(
            "Give either --run_dir, or --map with --agent random, scripted or module.Class."
        )
    if run_dir is not None:
        loaded = RunFolder(run_dir).load(checkpoint or "best")
        task = _task_for(loaded, map, backend, resolution, step_mul)
        return score(_agent_of(loaded, seed, greedy), task, episodes, seed, Purpose.REPORTING)
    if greedy or checkpoint:
        needless = "greedy" if greedy else "checkpoint"
        raise UsageError(f"{needless} has an effect only with --run_dir. Leave it out.")
    step_mul = Config.step_mul if step_mul is None else step_mul
    return _score_fixed_agent(
        str(agent).strip(), load_scenario(str(map)), backend, resolution, step_mul, episodes, seed
    )


def _ready_backend(typed: str, scenario: Scenario) -> str:
    backend = resolve_backend(typed, scenario)
    print(f"Playing {scenario.name} in {describe_backend(backend)}.", file=sys.stderr)
    prepare_backend(backend)
    return backend


def _task_for(
    checkpoint: Checkpoint,
    map: str | Path | None,
    backend: str,
    resolution: int | str | None,
    step_mul: int | None,
) -> Task:
    config, interface = checkpoint.config, checkpoint.interface
    if config.scenario is None or not isinstance(interface, Interface):
        if (map, backend, resolution, step_mul) != (None, "auto", None, None):
            raise UsageError(
                f"This run learned {config.env}. Leave out map, backend, resolution and step_mul."
            )
        return task_of(config)
    scenario = config.scenario if map is None else load_scenario(map)
    asked = {
        "map": (scenario.base, config.scenario.base),
        "resolution": (
            None if resolution is None else parse_resolution(resolution),
            interface.screen_size,
        ),
        "step_mul": (step_mul, interface.step_mul),
    }
    for name, (given, trained) in asked.items():
        if given not in (None, trained):
            raise UsageError(
                f"This checkpoint was trained with {name} {trained}, not {given}. Leave {name} out."
            )
    return MapTask(scenario, interface, _ready_backend(backend, scenario))


def _score_fixed_agent(
    agent: str,
    scenario: Scenario,
    backend: str,
    resolution: int | str | None,
    step_mul: int,
    episodes: int,
    seed: int,
) -> Scores:
    check_range("step_mul", step_mul, *STEP_MULS)
    size = None if resolution is None else parse_resolution(resolution)
    if agent.lower() in ("random", "scripted"):
        is_random = agent.lower() == "random"
        interface = make_interface(
            scenario, str(size or Config.resolution), step_mul, "all" if is_random else "map"
        )
        player = (
            RandomAgent(interface, seed) if is_random else make_expert(scenario.base, interface)
        )
        task = MapTask(scenario, interface, _ready_backend(backend, scenario))
        return score(player, task, episodes, seed, Purpose.REPORTING)
    agent_class = import_agent_class(agent)
    # It needs PySC2's own observations, so the simulator plays through its protocol door.
    with simulator_as_game() if _ready_backend(backend, scenario) == "sim" else nullcontext():
        game_seed = derive_seeds(seed, Purpose.REPORTING, 1)[0]
        return play_pysc2_agent(agent_class, scenario, episodes, game_seed, size, step_mul)
