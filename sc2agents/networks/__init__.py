"""Networks and action heads. Importing this package does not load TensorFlow; its modules do."""

import os
from typing import NamedTuple

# TensorFlow and Keras read these as they load.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")


class Network(NamedTuple):
    function: str  # From `Layers`, inputs and the interface to an `Encoding`, as module:name.
    reads: tuple[str, ...] = ("maps",)  # Or a Gymnasium env's "vectors" or "images".
    large_convolutions: bool = False  # oneDNN runs these faster; XLA runs everything else faster.
    memory_channels: int = 0  # Per pixel, carried from step to step.
    clicks_units: bool = True  # Whether it soon learns to hit a unit of one pixel.
    floats_per_pixel: int = 16  # That learning holds for one sample, roughly.
    weights_per_pixel: int = 200
    inputs: str = "sc2agents.networks.inputs:pixel_inputs"  # What it reads of a map's observation.


NETWORKS = {
    "fullyconv-fast": Network("sc2agents.networks.fullyconv_fast:fullyconv_fast"),
    "entity": Network(
        "sc2agents.networks.entity:entity",
        inputs="sc2agents.networks.entity_inputs:entity_inputs",
        floats_per_pixel=0,
        weights_per_pixel=0,
    ),
    "fullyconv": Network(
        "sc2agents.networks.fullyconv:fullyconv",
        large_convolutions=True,
        floats_per_pixel=400,
        weights_per_pixel=20_000,
    ),
    "fullyconv-lstm": Network(
        "sc2agents.networks.fullyconv_lstm:fullyconv_lstm",
        large_convolutions=True,
        memory_channels=32,
        floats_per_pixel=800,
        weights_per_pixel=4000,
    ),
    "atari": Network("sc2agents.networks.atari:atari_net", clicks_units=False),
    "mlp": Network("sc2agents.networks.mlp:mlp", ("maps", "vectors", "images"), clicks_units=False),
    "nature": Network("sc2agents.networks.nature:nature_cnn", ("images",), large_convolutions=True),
}


def prepare_tensorflow(network: str) -> None:
    """Has an effect only before TensorFlow loads.

    oneDNN's default depends on the processor. It only slows down XLA's compiling.
    """
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", str(int(NETWORKS[network].large_convolutions)))
