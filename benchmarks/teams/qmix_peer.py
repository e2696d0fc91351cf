"""Prints the steps a second of JaxMARL's own QMIX on SMAX: `PYTHON qmix_peer.py CHECKOUT MAP`.

Its config is its own for SMAX, with our sizes of network and no test episodes.
"""

import sys
import time
from pathlib import Path
from types import SimpleNamespace

import jax
import yaml

UPDATES_TIMED = 6


def main(checkout, map_name):
    folder, marks = Path(checkout, "baselines", "QLearning"), []

    def log(metrics):
        marks.append((time.perf_counter(), int(metrics["env_step"]), int(metrics["grad_steps"])))

    sys.modules["wandb"] = SimpleNamespace(log=log)  # Its reports come to us, and go nowhere else.
    sys.path.insert(0, str(folder))
    import qmix_rnn

    config = yaml.safe_load((folder / "config" / "alg" / "ql_rnn_smax.yaml").read_text())
    updates = config["BUFFER_BATCH_SIZE"] + UPDATES_TIMED  # It learns only after that many.
    config |= {
        "MAP_NAME": map_name,
        "TOTAL_TIMESTEPS": updates * config["NUM_ENVS"] * config["NUM_STEPS"],
        "BUFFER_SIZE": updates * config["NUM_ENVS"],
        "HIDDEN_SIZE": 64,
        "MIXER_EMBEDDING_DIM": 32,
        "MIXER_HYPERNET_HIDDEN_DIM": 64,
        "TEST_DURING_TRAINING": False,
        "WANDB_MODE": "ours",
    }
    train = qmix_rnn.make_train(config, qmix_rnn.env_from_config(config)[0])
    jax.block_until_ready(jax.jit(train)(jax.random.PRNGKey(0)))
    jax.effects_barrier()
    seconds, steps, gradients = (
        last - first for first, last in zip(marks[-1 - UPDATES_TIMED], marks[-1], strict=True)
    )
    assert gradients == UPDATES_TIMED * config["NUM_EPOCHS"]
    print(steps / seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
