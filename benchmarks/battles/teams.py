"""Teams that were trained on the real game play the simulator untouched."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.battles.playing import play
from benchmarks.fidelity.recordings import smac_folder


class RealTeam(NamedTuple):
    name: str
    map_name: str
    weights: Path
    win_rate: float
    steps: float | None
    held_out: bool = False


def real_teams() -> list[RealTeam]:
    """By name. Every third was kept out of the fitting.

    A log averages hundreds of episodes but nearby checkpoints too, and a replay holds 32 episodes
    of these very weights. So wins are the log's where there is one, and steps the replay's.
    """
    folder, teams = smac_folder(), []
    for path in (folder / "agents").glob("*.json"):
        real = json.loads(path.read_text("utf-8"))["real_game"]
        figures = real["win_rate"], real.get("mean_episode_steps")
        teams.append(RealTeam(path.stem, path.stem, path.with_suffix(".npz"), *figures))
    for name, about in json.loads((folder / "teams" / "index.json").read_text("utf-8")).items():
        logged, replayed = about["logged"] or {}, about.get("replayed") or {}
        win_rate = logged["win_rate"] if logged else replayed["wins"] / replayed["episodes"]
        figures = win_rate, replayed.get("steps", logged.get("steps"))
        teams.append(RealTeam(name, about["map"], folder / "teams" / f"{name}.npz", *figures))
    return [team._replace(held_out=index % 3 == 2) for index, team in enumerate(sorted(teams))]


class RecurrentPolicy:
    """PyMARL's agent, greedy: a dense layer, a GRU as PyTorch stores it, and a dense layer."""

    def __init__(self, weights: Path) -> None:
        self._weights = dict(np.load(weights))
        self._hidden = self._last_actions = np.empty(0)

    def _dense(self, inputs: NDArray[np.float32], name: str) -> NDArray[np.float32]:
        weight, bias = (self._weights[name.format(part)] for part in ("weight", "bias"))
        outputs = inputs.reshape(-1, inputs.shape[-1]) @ weight.T + bias
        return outputs.reshape(*inputs.shape[:2], -1)

    def __call__(
        self, obs: NDArray[np.float32], masks: NDArray[np.int8], envs: NDArray[np.intp]
    ) -> NDArray[np.int64]:
        agents, n_actions = masks.shape[1:]
        if not len(self._hidden):
            self._hidden = np.zeros((len(envs), agents, len(self._weights["fc1.bias"])), np.float32)
            self._last_actions = np.full((len(envs), agents), -1)
        last = self._last_actions[envs, :, None] == np.arange(n_actions)
        ids = np.broadcast_to(np.eye(agents, dtype=bool), (len(envs), agents, agents))
        inputs = self._dense(np.concatenate([obs, last, ids], axis=2), "fc1.{}").clip(0)
        hidden = self._hidden[envs]
        new = np.split(self._dense(inputs, "rnn.{}_ih"), 3, axis=2)
        old = np.split(self._dense(hidden, "rnn.{}_hh"), 3, axis=2)
        reset, update = ((1 + np.tanh((new[gate] + old[gate]) / 2)) / 2 for gate in (0, 1))
        hidden = (1 - update) * np.tanh(new[2] + reset * old[2]) + update * hidden
        actions = np.where(masks, self._dense(hidden, "fc2.{}"), -np.inf).argmax(axis=2)
        self._hidden[envs], self._last_actions[envs] = hidden, actions
        return actions


def measure(team: RealTeam, episodes: int = 500) -> dict[str, float]:
    played = play(team.map_name, RecurrentPolicy(team.weights), episodes)
    return {"win_rate": played.won.mean(), "steps": played.steps.mean()}
