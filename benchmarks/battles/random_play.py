"""Uniformly random available actions, beside the first episodes of public training logs."""

import json
from typing import Any

import numpy as np

from benchmarks.battles.playing import play
from benchmarks.fidelity.recordings import smac_folder

SHARE = 0.07


def real_figures() -> dict[str, Any]:
    return dict(json.loads((smac_folder() / "random_play.json").read_text("utf-8")))


def measure(map_name: str, episodes: int = 500) -> dict[str, dict[str, Any]]:
    """For the return and the steps: both means, the real one's standard error, and the verdict."""
    real, random = real_figures()[map_name], np.random.default_rng(0)

    def policy(obs: Any, masks: Any, envs: Any) -> Any:
        return (random.random(masks.shape, np.float32) + masks).argmax(axis=2)

    played, figures = play(map_name, policy, episodes), {}
    for key, ours in ("ret", played.returns), ("steps", played.steps):
        # Where the logs hold only means, our own spread stands in for theirs.
        error = real[f"{key}_se"] or ours.std() / np.sqrt(real["episodes"])
        holds = abs(ours.mean() - real[key]) <= max(SHARE * real[key], 2 * error)
        figures[key] = {
            "real": real[key],
            "error": error,
            "ours": ours.mean(),
            "holds": bool(holds),
        }
    return figures
