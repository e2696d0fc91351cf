"""One real episode of DefeatZerglingsAndBanelings, played again with its clicks.

It is printed in nicoladainese96/SC2-RL, Part12_InteractivePlay.ipynb: at 32 pixels, the army is
selected and then attacks one pixel at every step. At first an enemy stands on that pixel.
"""

from collections.abc import Iterator
from importlib import resources

import numpy as np

from benchmarks.fidelity.rows import Row
from sc2agents.envs.interfaces import make_interface
from sc2agents.envs.sim import SimVecEnv
from sc2agents.sim.scenarios import parse_scenario

GAMES = 300
_CLICK = (5, 15)
_ANCHORS = {"ours": [41.6, 26.1], "theirs": [25.9, 25.4]}  # Read off its pixels.
_SCORE, _STEPS = 16, 19


def _replayed() -> tuple[np.ndarray, np.ndarray]:
    """Each game's score and length."""
    name = "DefeatZerglingsAndBanelings.toml"
    text = resources.files("sc2agents.sim.scenarios").joinpath(name).read_text("utf-8")
    for point, anchor in _ANCHORS.items():
        text = text.replace(f'{point} = ["west", "east"]', f"{point} = {anchor}")
    scenario = parse_scenario(text.encode(), name)
    interface = make_interface(scenario, 32, layers="none")
    scores, lengths = np.zeros(GAMES), np.zeros(GAMES, int)
    with SimVecEnv(scenario, interface, range(GAMES)) as env:
        env.reset()
        env.step(interface.actions.rows(GAMES, "select_army"))
        while not lengths.all():
            step = env.step(interface.actions.rows(GAMES, "Attack_screen", screen=_CLICK))
            first = step.done & (lengths == 0)
            scores[first], lengths[first] = step.info.scores[first], step.info.lengths[first]
    return scores, lengths


def _among(what: str, real: int, values: np.ndarray) -> Row:
    low, high = np.percentile(values, [5, 95])
    simulated = f"{values.mean():.1f} ({low:.0f} to {high:.0f})"
    return Row(what, str(real), simulated, "the middle 90%", bool(low <= real <= high))


def recorded_episode() -> Iterator[Row]:
    scores, lengths = _replayed()
    yield _among("One DefeatZerglingsAndBanelings episode, replayed: score", _SCORE, scores)
    yield _among("The same: steps", _STEPS, lengths)
