"""Networks and their heads. Importing this package does not load TensorFlow; its modules do."""

import os
import sys

from sc2agents.networks.xla_cache import tried_release, use_xla_cache

# TensorFlow and Keras read these as they load.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ["KERAS_BACKEND"] = "tensorflow"

NETWORKS = {
    "fullyconv-fast": "sc2agents.networks.conv.FullyConvFast",
    "polar": "sc2agents.networks.polar.PolarNetwork",
    "polar-routes": "sc2agents.networks.polar.PolarWithRoutes",
    "entity": "sc2agents.networks.entity.EntityNetwork",
    "fullyconv": "sc2agents.networks.conv.FullyConv",
    "fullyconv-sc2le": "sc2agents.networks.conv.FullyConvSC2LE",
    "fullyconv-lstm": "sc2agents.networks.conv.FullyConvLSTM",
    "atari": "sc2agents.networks.conv.AtariNet",
    "mlp": "sc2agents.networks.conv.MLP",
    "nature": "sc2agents.networks.conv.NatureCNN",
    "sets": "sc2agents.networks.marl.SetNetwork",
    "sets-gru": "sc2agents.networks.marl.RecurrentSetNetwork",
    "rnn": "sc2agents.networks.marl.RNNAgent",
}
POLAR = ("polar", "polar-routes")
_FASTER_UNDER_ONEDNN = ("fullyconv", "fullyconv-sc2le", "fullyconv-lstm", "nature")


def prepare_tensorflow(network: str) -> None:
    """Sets the environment variables that suit a network, for this process and its workers.

    Each is read once in a process, so the first network decides, and nothing changes later.
    """
    use_xla_cache()
    os.environ.setdefault("XLA_FLAGS", _xla_flags(network))
    if network in NETWORKS and "tensorflow" not in sys.modules:
        # oneDNN runs large convolutions faster, and for other networks only slows XLA's compiling.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", str(int(network in _FASTER_UNDER_ONEDNN)))


def _xla_flags(network: str) -> str:
    if network in ("rnn", "sets-gru"):  # Or a loop copies in each turn all that its gradient needs.
        return "--xla_cpu_copy_insertion_use_region_analysis=true"
    if network == "sets" and tried_release():  # Its operations are too small to gain by YNNPACK.
        return "--xla_cpu_experimental_ynn_fusion_type="
    return ""
