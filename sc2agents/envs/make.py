"""`make_env`: a task's envs, opened in this process, in processes of their own, or on Ray."""

import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec

from sc2agents.envs.gym_adapters import ATARI_OPTIONS, find_env, is_atari, plain_env
from sc2agents.envs.interfaces import NSTACKS, VEC_ENVS, EnvOptions, known_options, make_interface
from sc2agents.envs.loading import load_task
from sc2agents.envs.sc2.env import AgentEnv, pysc2_env
from sc2agents.envs.sc2.maps import PLAYER_CHOICES, GameMap
from sc2agents.envs.task import EvaluationBudget, MapTask, Task
from sc2agents.envs.vector import (
    MAX_ENVS,
    DummyVecEnv,
    Env,
    EnvFactory,
    Spaces,
    VecEnv,
    VecEnvWrapper,
    in_turn,
)
from sc2agents.envs.workers import MAX_PROCESSES, Placement, SubprocVecEnv, connected, shards_of
from sc2agents.errors import UsageError, check_range, choose
from sc2agents.options import options_of
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.batches import Nested
from sc2agents.spec.interface import AnyInterface
from sc2agents.spec.minigames import MINI_GAMES
from sc2agents.spec.seeds import MAX_SEED, Purpose, derive_seeds
from sc2agents.spec.smac_maps import TEAM_MAPS


@dataclass(eq=False)
class TaskEnv(VecEnvWrapper):
    """A task's envs, which open at `reset`. Until then it is a description, cheap to copy."""

    task: Task
    options: EnvOptions  # With the backend resolved.
    interface: Any  # The task decides which of `AnyInterface`.
    num_envs: int
    seed: int
    purpose: Purpose = Purpose.TRAINING
    watched: bool = False  # The first env's info has its `view`.
    demonstrator: str = ""  # A PySC2 agent, which plays the last `demonstrations` envs.
    demonstrations: int = 0
    first_env: int = 0  # Its place in the batch of which it is a `part`.

    def __post_init__(self) -> None:
        self.spaces, self._opened = Spaces.of_interface(self.interface), ExitStack()
        self._venv: VecEnv | None = None

    def __getstate__(self) -> dict[str, Any]:
        if self._venv is not None and self.options.ray_address:
            raise UsageError("Envs that run on Ray cannot be copied. Copy the env before reset().")
        return vars(self) | {"_opened": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _opened=ExitStack())
        if self._venv is not None:
            self._opened.enter_context(self._venv)

    @classmethod
    def of(
        cls,
        task: Task,
        options: EnvOptions,
        num_envs: int = 1,
        seed: int = 0,
        interface: AnyInterface | None = None,
    ) -> "TaskEnv":
        """Resolves the backend and the interface. A checkpoint's `interface` is kept if it fits."""
        options = replace(options, backend=task.resolve_backend(options))
        env = cls(task, options, task.interface(options, interface), num_envs, seed)
        has_processes = options.backend == "sc2" or not env._stays_here
        most = MAX_PROCESSES if has_processes and not options.ray_address else MAX_ENVS
        env.num_envs = check_range("num_envs", num_envs, 1, most)
        if env.num_envs % env.envs_per_game:
            raise UsageError("In self-play a game has two agents. Make num_envs a multiple of 2.")
        return env

    def but(self, **changes: Any) -> "TaskEnv":
        """Returns an unopened copy, with other values of its own fields or of its `options`."""
        options = {name: changes.pop(name) for name in options_of(EnvOptions) if name in changes}
        return replace(self, options=replace(self.options, **options), **changes)

    def part(self, rows: slice) -> "TaskEnv":
        """Returns some of the envs, unopened and for this process. Each keeps its seed."""
        return self.but(
            num_envs=rows.stop - rows.start,
            first_env=rows.start,
            watched=self.watched and rows.start == 0,
            ray_address="",
        )

    def for_evaluation(self, episodes: int, seed: int, purpose: Purpose) -> "TaskEnv":
        """Returns an unopened copy for scoring: the plain task, on seeds of that purpose."""
        return self.but(
            task=self.task.for_evaluation(),
            num_envs=min(episodes, self.evaluation_budget.num_envs),
            seed=seed,
            purpose=purpose,
            watched=False,
            demonstrations=0,
            stagger=False,
            vary_rules=False,
            opponent="",
            # An evaluation on the simulator is over before a cluster would have started it.
            ray_address="" if self.is_batched else self.options.ray_address,
        )

    @property
    def name(self) -> str:
        """The task's name."""
        return self.task.name

    @property
    def game_map(self) -> GameMap | None:
        """The task's map, or None for a Gymnasium env."""
        return self.task.game_map

    @property
    def is_batched(self) -> bool:
        """Whether the batched simulator plays."""
        return self.options.backend == "sim"

    @property
    def envs_per_game(self) -> int:
        """2 where the learner plays both sides of a melee game, and else 1."""
        return self.task.envs_per_game(self.options) or 1

    @property
    def evaluation_budget(self) -> EvaluationBudget:
        """How much evaluating its speed allows."""
        return self.task.evaluation_budget(self.options)

    @property
    def seeds(self) -> list[int]:
        """A seed for each env."""
        branch = [0] if self.purpose == Purpose.TRAINING else []
        count = self.first_env + self.num_envs
        return derive_seeds(self.seed, self.purpose, count, *branch)[self.first_env :]

    def __str__(self) -> str:
        where = self.task.describe_backend(self.options)
        if self.options.ray_address:
            where = f"{'PySC2' if self.options.backend == 'sc2' else where} on Ray"
        return f"{self.name} in {where}"

    def prepare(self) -> None:
        """Compiles the simulator, if it plays on this machine."""
        if self.is_batched or not self.options.ray_address:
            self.task.prepare(self.options)

    def connected(self) -> AbstractContextManager[None]:
        """Returns a context in which any Ray cluster is up, and all of its nodes can play."""
        on_node = replace(self.options, ray_address="")
        return connected(self.options.ray_address, partial(self.task.check_node, on_node))

    def played_by(self, agent_path: str) -> EnvFactory:
        """Returns a factory of envs that a PySC2 agent plays by itself."""
        assert self.game_map
        timeout, backend = self.options.game_timeout, self.options.backend
        return partial(
            AgentEnv, agent_path, self.game_map, self.interface, backend, timeout, self.watched
        )

    @property
    def venv(self) -> VecEnv:  # type: ignore[override]
        """The envs that `reset` has opened."""
        if self._venv is None:
            raise UsageError("Call reset() before the first step.")
        return self._venv

    def reset(self) -> Nested:
        self.close()
        self._opened.enter_context(self.connected())
        self.prepare()
        self._venv = self._opened.enter_context(self._open())
        return super().reset()

    @property
    def _stays_here(self) -> bool:
        return not self.options.ray_address and (self.is_batched or self.options.vec_env == "dummy")

    def _open(self) -> VecEnv:
        """Opens the envs here if it can, and else shares them out among workers."""
        task, options, seeds = self.task, self.options, self.seeds
        opener = partial(task.open, options, self.interface)
        per_worker = task.envs_per_game(options)
        if self._stays_here and not (per_worker or self.demonstrations):
            return opener(seeds, self.watched)

        placement = Placement(options.vec_env == "dummy", bool(options.ray_address))
        launches_games, own = options.backend == "sc2", len(seeds) - self.demonstrations
        is_quick = self.is_batched or (placement.on_ray and not launches_games)
        per_worker = per_worker or (placement.batch_size(own) if is_quick else 1)
        shards = shards_of(partial(opener, watched=False), seeds[:own], per_worker)
        shards[0] = shards[0]._replace(open=partial(opener, watched=self.watched))
        if self.demonstrations:
            demonstration = self.but(watched=False).played_by(self.demonstrator)
            shards += shards_of(partial(in_turn, demonstration), seeds[own:], 1)
        join = placement.join_slow if launches_games else placement.join
        return join(shards, options.game_timeout)

    def close(self) -> None:
        self._venv = None
        self._opened.close()


def make_env(name: str | Path, num_envs: int = 32, seed: int = 0, **options: Any) -> TaskEnv:
    """Returns `num_envs` envs for an algorithm. `name` is a map, a scenario file or a Gymnasium id.

    `options` are the command line's flags for envs, such as `backend`, `resolution`, `functions`
    and `layers`. A Gymnasium id's envs stay in this process unless `vec_env="subproc"`.
    """
    given = {choose("option", key, options_of(EnvOptions)): options[key] for key in options}
    task = load_task(name).with_players({key: given[key] for key in PLAYER_CHOICES if key in given})
    in_process = {} if task.game_map else {"vec_env": "dummy"}
    chosen = EnvOptions.picked(task.env_defaults | in_process | given)
    if foreign := [key for key in given if key in task.foreign_options]:
        raise UsageError(f"{foreign[0]} {task.foreign_options[foreign[0]]}. Leave it out.")
    env = TaskEnv.of(task, chosen, num_envs, check_range("seed", seed, 0, MAX_SEED))
    for_processes = "game_timeout" in given or ("vec_env" in given and chosen.vec_env != "dummy")
    if for_processes and chosen.backend == "sim" and not chosen.ray_address:
        raise UsageError(
            "The batched simulator plays in this process, so game_timeout and "
            'vec_env="subproc" have no effect on it. Leave them out.'
        )
    return env


def make_vec_env(
    env_id: str | Path,
    num_envs: int = 1,
    seed: int | None = None,
    *,
    vec_env: str = "subproc",
    nstack: int = 1,
    wrapper: Callable[[Env], Env] | None = None,
    backend: str | None = None,
    **map_options: Any,
) -> VecEnv:
    """Returns a vec-env for a learner of your own: spaces stay as they are, and env i has seed + i.

    `env_id` is a mini-game, a scenario file or a Gymnasium id. A map takes `backend`, `resolution`,
    `step_mul`, `functions`, `layers`, `max_units`, `actions` and `order_steps`. A Gymnasium id
    takes `nstack`, and a `wrapper` for each env.
    """
    in_process = choose("vec_env", vec_env, VEC_ENVS) == "dummy"
    num_envs = check_range("num_envs", num_envs, 1, MAX_ENVS)
    seed = secrets.randbelow(10**6) if seed is None else seed
    seed = check_range("seed", seed, 0, MAX_SEED - num_envs)
    seeds, name = range(seed, seed + num_envs), str(env_id).strip()
    known_options(map_options, "num_envs", "seed", "vec_env", "nstack", "wrapper", "backend")

    factory: EnvFactory
    if name.lower() in map(str.lower, (*MINI_GAMES, *TEAM_MAPS)) or name.lower().endswith(".toml"):
        if nstack != 1 or wrapper:
            raise UsageError("nstack and wrapper need a Gymnasium id: sc2agents/MoveToBeacon-v0.")
        task = MapTask(load_scenario(name))
        options = EnvOptions(task.resolve_backend(EnvOptions(backend or "auto")))
        interface = make_interface(task.game_map, **map_options)
        if options.backend == "sim":
            return task.open(options, interface, seeds, watched=False)
        check_range("num_envs", num_envs, 1, MAX_PROCESSES)
        task.prepare(options)
        factory = partial(pysc2_env, task.game_map, interface)
    else:
        spec = find_env(name)
        if backend or map_options:
            key = next(iter(map_options), "backend")
            raise UsageError(f"{key} is for maps, not for {spec.id}.")
        check_range("num_envs", num_envs, 1, MAX_ENVS if in_process else MAX_PROCESSES)
        factory = partial(_wrapped_env, spec, check_range("nstack", nstack, *NSTACKS), wrapper)
    return (DummyVecEnv if in_process else SubprocVecEnv)([factory] * num_envs, seeds)


def _wrapped_env(spec: EnvSpec, nstack: int, wrapper: Callable[[Env], Env] | None) -> Env:
    env = plain_env(spec, ATARI_OPTIONS["action_repeat"] if is_atari(spec) else 1)
    env = wrapper(env) if wrapper else env
    return wrappers.FrameStackObservation(env, nstack) if nstack > 1 else env
