"""What a config or a network sets takes effect, or is refused with the reason."""

import pytest

import sc2agents
from sc2agents import A2CConfig, PPOConfig, TeamPPOConfig, TeamQConfig, UsageError
from tests.helpers import probe

SELF_PLAY = {"opponent": "self"}


@pytest.mark.parametrize(
    ("algorithm", "task", "options", "config", "message"),
    [
        ("A2C", probe("Match"), {}, PPOConfig(epochs=9), "epochs has no effect on A2C"),
        ("A2C", probe("Match"), {}, A2CConfig(imitation_weight=2), "without a teacher"),
        ("A2C", probe("Match"), {}, A2CConfig(ar=False), "ar is for the arguments"),
        ("A2C", probe("Match"), {}, A2CConfig(ent_coef=0, ent_decay="linear"), "ent_decay has no"),
        ("A2C", probe("Aim"), {}, A2CConfig(barrier_coef=1), "barrier_coef is for discrete"),
        ("A2C", "MoveToBeacon", {}, A2CConfig(label_noise=0.5), "label_noise has no effect"),
        ("MAPPO", "3m", {}, TeamPPOConfig(pool_every=0.5), "is for --opponent self"),
        ("MAPPO", "3m", SELF_PLAY, TeamPPOConfig(pool_size=9), "more than the 8 envs"),
        ("VDN", "3m", {}, TeamQConfig(exploration_steps=9, exploration_fraction=1), "gives way"),
    ],
)
def test_a_field_that_would_be_ignored_is_refused(algorithm, task, options, config, message):
    with pytest.raises(UsageError, match=message):
        getattr(sc2agents, algorithm)(sc2agents.make_env(task, 8, **options), "mlp", config)


class WithPixels(sc2agents.Network):
    def call(self, inputs):
        return sc2agents.Encoding(inputs["observation"], pixels=inputs["observation"])


def test_a_networks_pixels_that_would_be_ignored_are_refused():
    with pytest.raises(UsageError, match="pixels are for clicks"):
        sc2agents.A2C(sc2agents.make_env(probe("Match"), 2), WithPixels)
