"""Each algorithm's hyperparameters. Every field is a flag, which other algorithms refuse."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from sc2agents.errors import UsageError
from sc2agents.options import Options, option, options_of
from sc2agents.spec.interface import GymInterface, Interface, TeamInterface
from sc2agents.spec.seeds import MAX_SEED

SHAPING = ("wound_reward", "worth_reward", "win_reward", "death_penalty")  # These add to a reward.
# Each call for a shard costs as much as some 100 envs of `polar` do, so shards have to be large.
_ENVS_FOR_TWO_SHARDS, _ENVS_IN_A_SHARD, _AGENTS_IN_A_SHARD = 32, 256, 512
_IMAGE_SHARDS, _IMAGES_IN_A_SHARD = 4, 128  # Of a Gymnasium env, only the batches are cut.


class Setup(NamedTuple):
    """What decides whether a hyperparameter has an effect."""

    interface: Interface | GymInterface | TeamInterface
    num_envs: int
    has_teacher: bool = False
    self_play: bool = False


@dataclass(frozen=True, kw_only=True)
class Config(Options):
    """What every algorithm has. Subclass an algorithm's config, with defaults, to add your own."""

    seed: int = option(
        0, "Makes a run repeatable. A command draws one if none is given.", limits=(0, MAX_SEED)
    )
    eager: bool = option(False, "No graphs, so that a debugger stops in a network or a loss.")
    nsteps: int = option(
        8, "Steps of each env per update; for deepq, per return.", limits=(1, 4096)
    )
    gamma: float = option(0.95, "Discount per step.", limits=(0.0, 1.0))
    lr: float = option(1e-3, "Learning rate; 0 draws one from 1e-5 to 1e-3.", limits=(0.0, 1.0))
    lr_decay: str = option(
        "linear", "Whether the rate falls to 0 over the run.", choices=("linear", "none")
    )
    lr_warm_up: float = option(
        0.0, "The share of the run over which the rate first rises.", limits=(0.0, 1.0)
    )
    clip_reward: bool = option(False, "Clip rewards to -1..1 for learning.")
    normalize_reward: bool = option(False, "Divide rewards by the running deviation of returns.")
    reward_scale: float = option(
        1.0, "Multiplies rewards for learning; scores stay as they are.", limits=(1e-6, 1e6)
    )
    wound_reward: float = option(
        0.0,
        "Potential-based shaping: the potential of an enemy's whole life in wounds.",
        limits=(0.0, 1e6),
    )
    worth_reward: float = option(
        0.0,
        "Potential-based shaping, with orders: the potential of a mineral's worth of property.",
        limits=(0.0, 1e6),
    )
    normalize_obs: bool = option(False, "Standardise an env's observations by running statistics.")
    num_scripts: int = option(
        0, "Envs that the teacher plays itself; 0 alone means --teacher none.", limits=(0, 4096)
    )
    imitation_weight: float = option(
        1.0, "Starting weight of the loss that imitates the teacher.", limits=(0.0, 1e3)
    )
    imitation_fraction: float = option(
        1.0, "The share of the run over which that weight falls to 0.", limits=(1e-3, 1e3)
    )
    lr_after_imitation: float = option(
        1.0,
        "The share of the learning rate that is left as that weight falls to 0.",
        limits=(0.0, 1.0),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lr == 0:
            drawn = 10 ** np.random.default_rng(self.seed).uniform(-5, -3)
            object.__setattr__(self, "lr", float(f"{drawn:.3g}"))

    def unused(self, setup: Setup) -> dict[str, str]:
        """Returns the fields that can have no effect in `setup`, each with the reason."""
        reasons: dict[str, str] = {}
        if not setup.has_teacher:
            names = ["imitation_fraction", "lr_after_imitation"]
            names += ["imitation_weight"] if self.imitation_weight else []
            reasons |= dict.fromkeys(names, "has no effect without a teacher")
        return reasons

    def without_unused(self, setup: Setup) -> Self:
        """Returns a copy in which those fields have their defaults."""
        fields = options_of(type(self))
        defaults: dict[str, Any] = {name: fields[name].default for name in self.unused(setup)}
        return replace(self, **defaults)

    def learning_rate(self, progress: float, imitates: bool) -> float:
        """Returns the learning rate when `progress` of the run is done."""
        rate = self.lr * (1 - progress) if self.lr_decay == "linear" else self.lr
        if progress < self.lr_warm_up:
            rate *= max(progress / self.lr_warm_up, 0.1)
        if imitates:
            rate *= 1 - min(progress / self.imitation_fraction, 1) * (1 - self.lr_after_imitation)
        return rate

    def imitation(self, progress: float) -> float:
        """Returns the imitation loss's weight when `progress` of the run is done."""
        return self.imitation_weight * max(1 - progress / self.imitation_fraction, 0.0)


@dataclass(frozen=True, kw_only=True)
class OptimizerConfig(Config):
    """For the algorithms that use Adam or RMSProp."""

    optimizer: str = option("adam", "The optimiser.", choices=("adam", "rmsprop"))
    max_grad_norm: float = option(
        1.0, "Clips the gradient's norm; 0 turns that off.", limits=(0.0, 1e6)
    )


@dataclass(frozen=True, kw_only=True)
class ParallelConfig(Config):
    """For the algorithms that share out their envs and their batches among the cores."""

    num_shards: int = option(
        0,
        "Parts of the envs and of each batch, and so the most cores. By default from their sizes.",
        limits=(1, 1024),
    )
    cores: int = option(
        0, "The most processes; by default all cores. It changes no result.", limits=(1, 1024)
    )

    def shards_for(self, setup: Setup) -> int:
        """Returns `num_shards`, or by default a power of two that follows from the sizes."""
        if self.num_shards:
            return self.num_shards
        if isinstance(setup.interface, GymInterface):
            images = setup.num_envs * self.nsteps * setup.interface.is_image
            most = min(images // _IMAGES_IN_A_SHARD, _IMAGE_SHARDS)
        elif setup.num_envs < _ENVS_FOR_TWO_SHARDS:
            most = 1
        elif isinstance(setup.interface, TeamInterface):
            most = max(setup.num_envs * setup.interface.n_agents // _AGENTS_IN_A_SHARD, 2)
        else:
            most = max(setup.num_envs // _ENVS_IN_A_SHARD, 2)
        return int(2 ** (max(most, 1).bit_length() - 1))

    def unused(self, setup: Setup) -> dict[str, str]:
        reasons = super().unused(setup)
        if self.eager:
            reasons["cores"] = "has no effect with eager, which runs in one process"
        elif self.shards_for(setup) == 1 and self.cores > 1:
            reasons["cores"] = "has no effect on a run of one shard, without num_shards"
        return reasons


@dataclass(frozen=True, kw_only=True)
class WorkerConfig(Config):
    """For the algorithms that have workers."""

    num_workers: int = option(2, "Workers, which share out the envs.", limits=(1, 256))
    workers: str = option("threads", "What a worker is.", choices=("threads", "processes"))


@dataclass(frozen=True, kw_only=True)
class PolicyConfig(ParallelConfig):
    """For the actor-critics."""

    gae_lambda: float = option(
        0.9, "GAE's lambda; 1 gives plain n-step returns.", limits=(0.0, 1.0)
    )
    normalize_advantage: bool = option(True, "Standardise the advantages of each rollout.")
    ent_coef: float = option(0.003, "Weight of the entropy bonus.", limits=(0.0, 10.0))
    ent_floor: float = option(
        0.0, "A mean entropy, in nats, below which that weight grows.", limits=(0.0, 100.0)
    )
    ent_decay: str = option(
        "none",
        "Whether that weight, its floor and the barrier's weight fall to 0 over the run.",
        choices=("linear", "none"),
    )
    barrier_coef: float = option(
        0.0,
        "Weight of a log barrier that keeps each head's choices in play.",
        limits=(0.0, 10.0),
    )
    vf_coef: float = option(
        0.5, "Weight of the value loss, which is half the squared error.", limits=(0.0, 100.0)
    )
    rl_weight: float = option(
        1.0, "Weight of all but the imitation loss; 0 leaves imitation alone.", limits=(0.0, 1e3)
    )
    label_noise: float = option(
        0.0, "The share of the teacher's clicks that are moved a little.", limits=(0.0, 1.0)
    )
    ar: bool = option(True, "Autoregressive action heads; --noar makes them independent.")
    epsilon: float = option(
        0.0, "The chance that a head chooses at random while training.", limits=(0.0, 1.0)
    )

    def unused(self, setup: Setup) -> dict[str, str]:
        reasons, interface = super().unused(setup), setup.interface
        if not isinstance(interface, Interface):
            reasons["ar"] = "is for the arguments of PySC2's functions"
        if not setup.has_teacher:
            reasons["label_noise"] = "has no effect without a teacher"
        elif not isinstance(interface, Interface) or interface.orders:
            reasons["label_noise"] = "moves the clicks of PySC2's functions, and there are none"
        is_continuous = isinstance(interface, GymInterface) and bool(interface.controls)
        if is_continuous:
            reason = "is for discrete actions, and these are continuous"
            reasons |= dict.fromkeys(("barrier_coef", "ent_floor"), reason)
        elif not self.ent_coef:
            reasons["ent_floor"] = "has no effect while ent_coef is 0"
        if not self.ent_coef and (is_continuous or not self.barrier_coef):
            reasons["ent_decay"] = "has no effect while ent_coef and barrier_coef are 0"
        return reasons


@dataclass(frozen=True, kw_only=True)
class QConfig(OptimizerConfig):
    """For a single agent's Q-learners."""

    dueling: bool = option(True, "Learn a state's value apart from its actions' advantages.")
    exploration_fraction: float = option(
        0.2, "The share of the run over which random actions die down.", limits=(0.0, 1.0)
    )
    exploration_final_eps: float = option(
        0.01, "The chance of a random action after that, and in evaluation.", limits=(0.0, 1.0)
    )
    target_network_update_freq: int = option(
        2000, "Steps between copies to the target network.", limits=(1, 10**9)
    )


@dataclass(frozen=True, kw_only=True)
class A2CConfig(PolicyConfig, OptimizerConfig):
    """The hyperparameters of `A2C`."""


@dataclass(frozen=True, kw_only=True)
class A3CConfig(WorkerConfig, A2CConfig):
    """The hyperparameters of `A3C`."""

    def shards_for(self, setup: Setup) -> int:
        return 1

    def unused(self, setup: Setup) -> dict[str, str]:
        reason = "is for synchronous algorithms, and this one has num_workers"
        return super().unused(setup) | dict.fromkeys(("num_shards", "cores"), reason)


@dataclass(frozen=True, kw_only=True)
class IMPALAConfig(A3CConfig):
    """The hyperparameters of `IMPALA`."""

    max_lag: int = option(
        8, "Drops a rollout whose policy is more than this many updates old.", limits=(0, 10**4)
    )


@dataclass(frozen=True, kw_only=True)
class PPOConfig(A2CConfig):
    """The hyperparameters of `PPO`."""

    epochs: int = option(2, "Passes over each rollout.", limits=(1, 1000))
    minibatches: int = option(2, "Gradient steps in each pass.", limits=(1, 4096))
    clip_range: float = option(
        0.2, "How far from 1 the probability ratio still pays.", limits=(1e-3, 10.0)
    )


@dataclass(frozen=True, kw_only=True)
class ACKTRConfig(PolicyConfig):
    """The hyperparameters of `ACKTR`."""

    lr: float = option(0.25, "The largest step along the natural gradient.", limits=(0.0, 1.0))
    max_kl: float = option(0.002, "The trust region: KL divergence per update.", limits=(1e-9, 1.0))
    damping: float = option(0.01, "Added to the Fisher matrix's diagonal.", limits=(1e-6, 100.0))


@dataclass(frozen=True, kw_only=True)
class DeepQConfig(QConfig):
    """The hyperparameters of `DeepQ`."""

    prioritized: bool = option(True, "Replay steps with large errors more often.")
    buffer_size: int = option(100_000, "Steps in the replay buffer.", limits=(100, 10**7))
    learning_starts: int = option(1000, "Steps before the first update.", limits=(0, 10**9))
    train_freq: int = option(16, "Steps, of all envs together, per update.", limits=(1, 10**6))
    batch_size: int = option(64, "Replayed steps per update.", limits=(1, 65536))


@dataclass(frozen=True, kw_only=True)
class AsyncQConfig(WorkerConfig, QConfig):
    """The hyperparameters of `AsyncQ`."""


@dataclass(frozen=True, kw_only=True)
class TeamConfig(ParallelConfig):
    """For the algorithms that train teams."""

    gamma: float = option(0.99, "Discount per step.", limits=(0.0, 1.0))
    win_reward: float = option(
        0.0, "Changes the objective: paid for a win, on top of SMAC's reward.", limits=(0.0, 1e6)
    )
    death_penalty: float = option(
        0.0,
        "Changes the objective: the team pays this for each agent that dies.",
        limits=(0.0, 1e6),
    )
    pool_size: int = option(
        4, "With --opponent self: the latest checkpoints that play the enemies.", limits=(1, 64)
    )
    pool_every: float = option(
        0.05, "The share of the run after which another joins them.", limits=(1e-6, 1.0)
    )

    def unused(self, setup: Setup) -> dict[str, str]:
        reasons = super().unused(setup)
        if not setup.self_play:
            reasons |= dict.fromkeys(("pool_size", "pool_every"), "is for --opponent self")
        elif self.pool_size > max(setup.num_envs, TeamConfig.pool_size):
            reasons["pool_size"] = f"is more than the {setup.num_envs} envs, so some would not play"
        return reasons


@dataclass(frozen=True, kw_only=True)
class TeamPPOConfig(TeamConfig, PPOConfig):
    """The hyperparameters of `MAPPO` and `IPPO`."""


@dataclass(frozen=True, kw_only=True)
class TeamQConfig(TeamConfig, OptimizerConfig):
    """The hyperparameters of `QMIX`, `VDN` and `IQL`."""

    td_lambda: float = option(
        0.6, "The targets' lambda; 0 looks one step ahead.", limits=(0.0, 1.0)
    )
    exploration_fraction: float = option(
        0.2, "The share of the run over which random actions die down.", limits=(0.0, 1.0)
    )
    exploration_steps: int = option(
        0, "The steps over which random actions die down, in place of a share.", limits=(1, 10**12)
    )
    exploration_final_eps: float = option(
        0.05, "The chance of a random action after that.", limits=(0.0, 1.0)
    )
    buffer_episodes: int = option(2000, "Episodes in the replay buffer.", limits=(1, 10**7))
    buffer_megabytes: int = option(
        400, "The replay buffer keeps fewer episodes if they take more.", limits=(1, 10**6)
    )
    batch_episodes: int = option(32, "Replayed episodes per update.", limits=(1, 4096))
    episodes_per_update: int = option(8, "Episodes played per update.", limits=(1, 10**6))
    target_update_episodes: int = option(
        200, "Episodes between copies to the target network.", limits=(1, 10**9)
    )

    def unused(self, setup: Setup) -> dict[str, str]:
        reasons = super().unused(setup)
        if self.exploration_steps:
            reasons["exploration_fraction"] = "gives way to exploration_steps"
        return reasons


CONFIGS: dict[str, type[Config]] = {
    "a2c": A2CConfig,
    "ppo": PPOConfig,
    "acktr": ACKTRConfig,
    "a3c": A3CConfig,
    "impala": IMPALAConfig,
    "deepq": DeepQConfig,
    "deepq-4way": DeepQConfig,
    "async-q": AsyncQConfig,
    "qmix": TeamQConfig,
    "vdn": TeamQConfig,
    "iql": TeamQConfig,
    "mappo": TeamPPOConfig,
    "ippo": TeamPPOConfig,
}


def check_players(algorithm: str, config: type[Config], is_team_task: bool) -> None:
    """Refuses a single agent's algorithm on a team's task, and the reverse."""
    if is_team_task and not issubclass(config, TeamConfig):
        raise UsageError(
            f"{algorithm} trains a single agent, and in this task each unit is one. "
            "Use mappo, ippo, qmix, vdn or iql."
        )
    if issubclass(config, TeamConfig) and not is_team_task:
        raise UsageError(
            f"{algorithm} trains teams, and this is a task for a single agent. Use ppo, or one of "
            "SMAC's maps such as 3m, or a battle's file with a [team] table."
        )
