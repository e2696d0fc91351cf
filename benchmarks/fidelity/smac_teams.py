"""Teams from the real game play the simulator untouched, and their training is repeated on it."""

import json
from collections.abc import Iterator
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from benchmarks.fidelity import recordings
from benchmarks.fidelity.rows import Row
from benchmarks.records import Results
from sc2agents.envs.teams.battles import SimulatedBattles
from sc2agents.envs.teams.team import Team, TeamOptions
from sc2agents.evaluation.playing import play_battles
from sc2agents.sim.scenarios import load_team_scenario

EPISODES = 500
FITTED = {"5m_vs_6m": True, "3s5z": True, "MMM2": False, "3s_vs_3z": False}


class RecurrentTeam:
    """PyMARL's agent, greedy: a dense layer, a GRU as PyTorch stores it, and a dense layer."""

    def __init__(self, map_name: str) -> None:
        self._weights = dict(np.load(recordings.smac_folder() / "agents" / f"{map_name}.npz"))
        self._hidden = np.zeros(len(self._weights["fc1.bias"]), np.float32)

    def _dense(
        self, inputs: NDArray[np.float32], layer: str, part: str = ""
    ) -> NDArray[np.float32]:
        weight, bias = (self._weights[f"{layer}.{name}{part}"] for name in ("weight", "bias"))
        return (inputs.reshape(-1, inputs.shape[-1]) @ weight.T + bias).reshape(
            *inputs.shape[:2], -1
        )

    def __call__(self, team: Team) -> NDArray[np.int64]:
        arrays, agents = team.arrays, team.n_agents
        last = arrays.fighters["last_action"][:, :agents, None] == np.arange(team.n_actions)
        ids = np.broadcast_to(np.eye(agents, dtype=bool), (len(last), agents, agents))
        inputs = self._dense(np.concatenate([arrays.obs, last, ids], axis=2), "fc1").clip(0)
        hidden = np.where(arrays.reports["steps"][:, None, None] > 0, self._hidden, 0 * inputs)
        new, old = (
            np.split(self._dense(each, "rnn", part), 3, axis=2)
            for each, part in ((inputs, "_ih"), (hidden, "_hh"))
        )
        reset, update = ((1 + np.tanh((new[gate] + old[gate]) / 2)) / 2 for gate in (0, 1))
        self._hidden = (1 - update) * np.tanh(new[2] + reset * old[2]) + update * hidden
        return np.where(arrays.avail_actions, self._dense(self._hidden, "fc2"), -np.inf).argmax(2)


def play(map_name: str, episodes: int = EPISODES) -> NDArray[np.float64]:
    """The mean return, steps and wins."""
    games = episodes // 4  # Most episodes then follow another, as on the real game.
    with closing(
        SimulatedBattles(load_team_scenario(map_name), TeamOptions(), games, 1)
    ) as battles:
        battles.start(range(games))
        return np.mean(play_battles(battles, RecurrentTeam(map_name), episodes), axis=0)


def real_game_teams(episodes: int = EPISODES) -> Iterator[Row]:
    for name, fitted in FITTED.items():
        about = json.loads((recordings.smac_folder() / "agents" / f"{name}.json").read_text())
        real, (score, steps, wins) = about["real_game"], play(name, episodes)
        holds = bool(abs(wins - real["win_rate"]) <= 0.1)
        what = f"{name}: a team trained on the real game, wins"
        yield Row(what, f"{real['win_rate']:.0%}", f"{wins:.0%}", "10 points", holds, fitted)
        for what, key, ours in (
            ("return", "mean_return", score),
            ("steps", "mean_episode_steps", steps),
        ):
            if figure := real.get(key):
                holds = bool(abs(ours / figure - 1) <= 0.1)
                yield Row(f"The same: {what}", f"{figure:.1f}", f"{ours:.1f}", "10%", holds, fitted)


def pymarl_training() -> Iterator[Row]:
    """From the run that `python -m benchmarks.teams.wins pymarl` keeps."""
    wins = Results("teams").get("pymarl")["last_win_rate"]
    what = "5m_vs_6m: wins of PyMARL's QMIX after 2 million steps, with TD(0.5)"
    real = "76%; 54% and 70% with 0.4 and 0.6"
    yield Row(what, real, f"{wins:.0%}", "10 points", abs(wins - 0.76) <= 0.1)
