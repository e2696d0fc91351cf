"""The runs, by the table that shows them."""

from typing import NamedTuple


class Trial(NamedTuple):
    flags: str
    seed: int = 1
    stop: float | None = None  # It ends once an evaluation scores this.

    @property
    def arguments(self) -> list[str]:
        stopping = f"--stop_score {self.stop} --eval_every 10000"
        return f"{self.flags} --seed {self.seed} {'' if self.stop is None else stopping}".split()

    @property
    def reads(self) -> str:
        return "pixels" if "--algorithm" in self.flags else "unit list"


SHARDS = "--map CollectMineralShards"
BEACON = "--map MoveToBeacon --teacher none"
BEACON_SEEDS = {
    "impala": (72, 1, 2, 3, 4),
    **dict.fromkeys(("deepq", "async-q", "deepq-4way", "a2c", "ppo", "acktr", "a3c"), (1, 2, 3)),
}
NETWORK_STOPS = {"fullyconv": 21, "fullyconv-lstm": 21, "atari": 22}

FIRST_COMMAND = {f"shards-{seed}": Trial(f"{SHARDS} --algorithm a2c", seed) for seed in (1, 2, 3)}
DEFAULTS = {
    f"defaults-{name}-{seed}": Trial(f"{BEACON} --algorithm {name}", seed)
    for name, seeds in BEACON_SEEDS.items()
    for seed in seeds
}
OTHER_MAP_RUNS = {
    "shards-without-script": Trial(f"{SHARDS} --teacher none --algorithm a2c"),
    "shards-through-pysc2": Trial(f"{SHARDS} --algorithm a2c --backend sc2"),
    "shards-deepq": Trial(f"{SHARDS} --algorithm deepq"),
    "shards-a2c-atari": Trial(f"{SHARDS} --algorithm a2c --network atari"),
    **{
        f"beacon-ppo-{name}": Trial(f"{BEACON} --algorithm ppo --network {name}", stop=stop)
        for name, stop in NETWORK_STOPS.items()
    },
    "beacon-ppo-mlp": Trial(f"{BEACON} --algorithm ppo --network mlp --minutes 8"),
}
GYMNASIUM = {
    **{
        f"cartpole-{name}": Trial(f"--env CartPole-v1 --algorithm {name}", stop=495)
        for name in ("a2c", "ppo", "acktr", "a3c", "deepq", "async-q")
    },
    "pendulum-ppo": Trial("--env Pendulum-v1 --algorithm ppo", stop=-170),
    "pendulum-a3c": Trial("--env Pendulum-v1 --algorithm a3c", stop=-170),
    "pong-ppo": Trial("--env ALE/Pong-v5 --algorithm ppo --timesteps 10000"),
    "pong-ppo-long": Trial("--env ALE/Pong-v5 --algorithm ppo --timesteps 3000000"),
}
TRIALS = FIRST_COMMAND | DEFAULTS | OTHER_MAP_RUNS | GYMNASIUM
