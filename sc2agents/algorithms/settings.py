"""Each algorithm's hyperparameters. Every field is a flag of the same name."""

from dataclasses import dataclass

import numpy as np

from sc2agents.options import option


@dataclass(frozen=True)
class Settings:
    nsteps: int = option(8, "Steps that each game takes between updates.", limits=(1, 4096))
    gamma: float = option(0.95, "Discount per step.", limits=(0.0, 1.0))
    lr: float = option(1e-3, "Learning rate.", limits=(0.0, 1.0))
    lr_decay: str = option(
        "linear", "Whether the rate falls to 0 over the run.", choices=("linear", "none")
    )
    optimizer: str = option("adam", "The optimiser.", choices=("adam", "rmsprop"))
    max_grad_norm: float = option(
        1.0, "Clips the gradient's norm; 0 turns that off.", limits=(0.0, 1e6)
    )
    imitation_weight: float = option(
        1.0, "Starting weight of the loss that imitates the script.", limits=(0.0, 1e3)
    )
    imitation_fraction: float = option(
        1.0, "The share of the run over which that weight falls to 0.", limits=(1e-3, 1e3)
    )

    def schedule(self, progress: float) -> dict[str, np.float32]:
        rate = self.lr * (1 - progress) if self.lr_decay == "linear" else self.lr
        return {
            "learning_rate": np.float32(rate),
            "imitation_weight": np.float32(self.imitation(progress)),
        }

    def imitation(self, progress: float) -> float:
        return self.imitation_weight * max(1 - progress / self.imitation_fraction, 0.0)


@dataclass(frozen=True)
class ActorCriticSettings(Settings):
    gae_lambda: float = option(
        0.9, "GAE's lambda; 1 gives plain n-step returns.", limits=(0.0, 1.0)
    )
    ent_coef: float = option(0.003, "Weight of the entropy bonus.", limits=(0.0, 10.0))
    vf_coef: float = option(0.5, "Weight of the value loss.", limits=(0.0, 100.0))
    ar: bool = option(True, "Autoregressive action heads; --noar makes them independent.")
