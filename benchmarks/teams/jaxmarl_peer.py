"""Prints JaxMARL's own steps a second on SMAX: `PYTHON jaxmarl_peer.py CHECKOUT qmix|ippo MAP`.

Its configs are its own for SMAX, with our sizes of network and rollout, and no test episodes.
"""

import sys
import time
from pathlib import Path
from types import SimpleNamespace

import jax
import yaml

UPDATES_TIMED = 6


def qmix(baselines, map_name):
    sys.path.insert(0, str(baselines / "QLearning"))
    import qmix_rnn

    config = yaml.safe_load((baselines / "QLearning/config/alg/ql_rnn_smax.yaml").read_text())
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
    return qmix_rnn.make_train(config, qmix_rnn.env_from_config(config)[0])


def ippo(baselines, map_name):
    sys.path.insert(0, str(baselines / "IPPO"))
    import ippo_rnn_smax

    config = yaml.safe_load((baselines / "IPPO/config/ippo_rnn_smax.yaml").read_text())
    config |= {"MAP_NAME": map_name, "NUM_STEPS": 16, "GRU_HIDDEN_DIM": 64, "FC_DIM_SIZE": 64}
    config["TOTAL_TIMESTEPS"] = 3 * UPDATES_TIMED * config["NUM_ENVS"] * config["NUM_STEPS"]
    return ippo_rnn_smax.make_train(config)


def main(checkout, algorithm, map_name):
    marks = []

    def log(metrics):
        marks.append((time.perf_counter(), int(metrics["env_step"])))

    sys.modules["wandb"] = SimpleNamespace(log=log)  # Its reports come to us, and go nowhere else.
    train = {"qmix": qmix, "ippo": ippo}[algorithm](Path(checkout, "baselines"), map_name)
    jax.block_until_ready(jax.jit(train)(jax.random.PRNGKey(0)))
    jax.effects_barrier()
    (started, steps_before), (ended, steps) = marks[-1 - UPDATES_TIMED], marks[-1]
    print((steps - steps_before) / (ended - started))


if __name__ == "__main__":
    main(*sys.argv[1:])
