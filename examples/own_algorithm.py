"""Your own algorithm: PPO with one more loss term, and a hyperparameter that becomes a flag.

python examples/own_algorithm.py [MAP]
python run_agents.py --map MoveToBeacon --algorithm examples.own_algorithm.MyAlgorithm --kl_coef 1
"""

import sys
from dataclasses import dataclass

import tensorflow as tf

import sc2agents


@dataclass(frozen=True)
class MyConfig(sc2agents.PPOConfig):
    kl_coef: float = sc2agents.option(0.5, "Weight of the KL penalty.", limits=(0.0, 100.0))


class MyAlgorithm(sc2agents.PPO):
    """Also penalises the KL divergence from the policy that played the rollout."""

    config_class = MyConfig

    def loss(self, batch, output):
        loss, metrics = super().loss(batch, output)
        played = batch["on_policy"]  # False in a teacher's own games.
        log_ratios = tf.where(played, output.log_probs - batch["log_probs"], 0.0)
        penalty = tf.reduce_mean(tf.square(log_ratios)) / 2
        return loss + self.config.kl_coef * penalty, metrics | {"kl_penalty": penalty}


def main(map_name="MoveToBeacon", timesteps=60_000):
    """`train` adds the map's presets, a run folder and a closing evaluation."""
    return sc2agents.train(
        map=map_name,
        algorithm=MyAlgorithm,
        kl_coef=0.2,
        teacher="none",
        backend="sim",
        resolution=16,
        timesteps=timesteps,
    ).scores


if __name__ == "__main__":
    main(*sys.argv[1:2])
