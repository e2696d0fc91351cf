"""Networks and action heads. Importing this package does not load TensorFlow; its modules do."""

import os

# TensorFlow reads these as it loads. oneDNN is off by default on AMD processors, and doubles
# the speed of convolutions there.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")

# Each is a function from `Layers`, an observation and the interface to an `Encoding`.
NETWORKS = {
    "fullyconv-fast": "sc2agents.networks.fullyconv_fast:fullyconv_fast",
    "fullyconv": "sc2agents.networks.fullyconv:fullyconv",
}
