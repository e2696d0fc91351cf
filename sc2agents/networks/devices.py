"""Chooses where TensorFlow runs."""

import tensorflow as tf

from sc2agents.errors import UsageError


def use_device(device: str) -> None:
    """TensorFlow takes a GPU by itself if it sees one, which is what "auto" leaves it to do."""
    if device == "gpu" and not tf.config.get_visible_devices("GPU"):
        raise UsageError(
            "TensorFlow sees no GPU. Install tensorflow[and-cuda], or use --device cpu."
        )
    if device == "cpu" and tf.config.get_visible_devices("GPU"):
        try:
            tf.config.set_visible_devices([], "GPU")
        except RuntimeError:
            raise UsageError(
                "TensorFlow already runs on the GPU here. Use a new process for device cpu."
            ) from None
