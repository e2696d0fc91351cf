"""The runs, by the table that shows them. A run that has a `stop` ends once it scores that."""

from typing import NamedTuple


class Trial(NamedTuple):
    flags: str
    target: float | None
    seed: int = 1
    stop: float | None = None  # Above the target: the closing evaluation plays other episodes.

    @property
    def arguments(self) -> list[str]:
        stopping = f"--stop_score {self.stop} --eval_every 10000"
        return f"{self.flags} --seed {self.seed} {'' if self.stop is None else stopping}".split()


SHARDS = "--map CollectMineralShards"
BEACON = "--map MoveToBeacon --num_scripts 0"
ALGORITHMS = ("a2c", "ppo", "acktr", "a3c", "deepq", "async-q")
NETWORK_STOPS = {"fullyconv": 21, "fullyconv-lstm": 21, "atari": 22}

HEADLINE = {
    **{f"shards-{seed}": Trial(f"{SHARDS} --algorithm a2c", 104, seed) for seed in (1, 2, 3)},
    "beacon-without-script": Trial(f"{BEACON} --algorithm a2c", 25),
    "shards-without-script": Trial(f"{SHARDS} --num_scripts 0 --algorithm a2c", 80),
    "shards-through-pysc2": Trial(f"{SHARDS} --algorithm a2c --backend sc2", 90),
}
FAMILY = {
    **{f"beacon-{name}": Trial(f"{BEACON} --algorithm {name}", 20, stop=22) for name in ALGORITHMS},
    "beacon-impala": Trial(f"{BEACON} --algorithm impala --network entity", 25, stop=25.5),
    "beacon-deepq-4way": Trial(f"{BEACON} --algorithm deepq-4way", 15, stop=16),
    **{
        f"beacon-ppo-{name}": Trial(f"{BEACON} --algorithm ppo --network {name}", 20, stop=stop)
        for name, stop in NETWORK_STOPS.items()
    },
    # It lingers near its target, where a lucky evaluation would stop it too soon.
    "beacon-ppo-mlp": Trial(f"{BEACON} --algorithm ppo --network mlp --minutes 8", 20),
    **{
        f"cartpole-{name}": Trial(f"--env CartPole-v1 --algorithm {name}", 450, stop=495)
        for name in ALGORITHMS
    },
    "pendulum-ppo": Trial("--env Pendulum-v1 --algorithm ppo", -250, stop=-170),
    "pendulum-a3c": Trial("--env Pendulum-v1 --algorithm a3c", -400, stop=-170),
    "shards-deepq": Trial(f"{SHARDS} --algorithm deepq", 80),
    "shards-a2c-atari": Trial(f"{SHARDS} --algorithm a2c --network atari", 80),
    "pong-ppo": Trial("--env ALE/Pong-v5 --algorithm ppo --timesteps 10000", None),
}
