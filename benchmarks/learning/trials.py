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


SEEDS = (11, 12, 13)
ALGORITHMS = ("a2c", "ppo", "acktr", "a3c", "impala", "deepq", "async-q", "deepq-4way")

FIRST_COMMAND = {
    f"shards-{seed}": Trial("--map CollectMineralShards --algorithm a2c", seed) for seed in SEEDS
}
COLD = f"shards-{SEEDS[0]}"  # A first run, which has to compile the simulator.
DEFAULTS = {
    f"defaults-{name}-{seed}": Trial(f"--map MoveToBeacon --teacher none --algorithm {name}", seed)
    for seed in SEEDS[:2]
    for name in ALGORITHMS
}
GYMNASIUM = {
    **{
        f"cartpole-{name}": Trial(f"--env CartPole-v1 --algorithm {name}", stop=495)
        for name in ("a2c", "ppo", "acktr", "a3c", "deepq", "async-q")
    },
    "pendulum-ppo": Trial("--env Pendulum-v1 --algorithm ppo", stop=-170),
    "pendulum-a3c": Trial("--env Pendulum-v1 --algorithm a3c", stop=-170),
}
TRIALS = FIRST_COMMAND | DEFAULTS | GYMNASIUM
