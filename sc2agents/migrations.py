"""Brings what earlier releases stored up to today's formats. No other module knows an old one.

`tests/samples` has files from every release, and all of them must keep opening. To change a format,
raise its number and add a step here. Scenario formats 1 and 2 are both current: one varies a
mini-game, and the other describes a whole task.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import require_fields

from sc2agents.errors import UsageError
from sc2agents.spec.batches import Arrays
from sc2agents.spec.view import NO_ACTION, UNIT

Json = dict[str, Any]

DATASET_FORMAT = 1
EXPORT_FORMAT = 1  # Of the description in an ONNX file.
RUN_FORMAT = 2  # Of checkpoints and config.json.
RECORDING_FORMAT = 2

# Format 1 stored the path of one of our classes, where `train` was given that and not its name.
_NAMES_OF_CLASSES = {
    "sc2agents.algorithms.a2c.A2C": "a2c",
    "sc2agents.algorithms.ppo.PPO": "ppo",
    "sc2agents.algorithms.acktr.ACKTR": "acktr",
    "sc2agents.algorithms.a3c.A3C": "a3c",
    "sc2agents.algorithms.impala.IMPALA": "impala",
    "sc2agents.algorithms.deepq.DeepQ": "deepq",
    "sc2agents.algorithms.deepq.FourWayDeepQ": "deepq-4way",
    "sc2agents.algorithms.async_q.AsyncQ": "async-q",
    "sc2agents.algorithms.teams.q_learning.QMIX": "qmix",
    "sc2agents.algorithms.teams.q_learning.VDN": "vdn",
    "sc2agents.algorithms.teams.q_learning.IQL": "iql",
    "sc2agents.algorithms.teams.ppo.MAPPO": "mappo",
    "sc2agents.algorithms.teams.ppo.IPPO": "ippo",
}


def check_format(path: Path, found: int, known: int) -> None:
    """Refuses a file from a later release."""
    if found > known:
        raise UsageError(
            f"{path} has format {found}, and this release reads up to {known}. Upgrade sc2agents."
        )


def upgrade_run(stored: Json) -> Json:
    """Returns a checkpoint's description, or a `config.json`, in today's format.

    An option that is still missing afterwards came later, and its default is how things were.
    """
    if stored["format"] == 1:
        stored = _run_1_to_2(stored)
    return stored


def _run_1_to_2(stored: Json) -> Json:
    renamed = {"num_agents": "num_envs"}
    options = {renamed.get(name, name): value for name, value in stored["options"].items()}
    options["algorithm"] = _NAMES_OF_CLASSES.get(options["algorithm"], options["algorithm"])
    # Before there was `teacher`, `script` named a PySC2 agent, and imitation implied our script.
    script = options.pop("script", "")
    if "teacher" not in options:
        options["teacher"] = script or ("script" if options.get("imitation_weight") else "none")
    return {"inherited_a_script": False} | stored | {"format": 2, "options": options}


def upgrade_recording(stored: Json, arrays: Arrays) -> tuple[Json, Arrays]:
    """Returns a recording's description and arrays in today's format."""
    if stored["format"] == 1:
        stored, arrays = _recording_1_to_2(stored, arrays)
    return stored, arrays


def _recording_1_to_2(stored: Json, arrays: Arrays) -> tuple[Json, Arrays]:
    """The earliest files of format 1 also lack `names`, and some fields of each unit."""
    unrecorded = {"names": {}, "outcome": "", "has_enemy_orders": False, "features": {}}
    stored = unrecorded | stored | {"format": 2, "parts": [], "place": ["", 1]}
    arrays = arrays | {"units": require_fields(arrays["units"], UNIT)}
    if "weights" in arrays:
        arrays["chances"] = np.zeros((len(arrays["weights"]), 0), np.float32)
    if arrays["units"]["number"].any():
        arrays |= _agents_from_words(arrays)
    elif "orders" in arrays:
        arrays["orders"] = np.array([_reworded(order) for order in arrays["orders"].tolist()])
    return stored, arrays


def _reworded(order: str) -> str:
    order = re.sub(r" > (\S+) at (\d+) deg$", r", \1 cells at \2 degrees", order)
    return order.replace(" > ", ", target ")


def _agents_from_words(arrays: Arrays) -> Arrays:
    """Format 1 kept only a team's actions, as lines such as "Marine 0: attack 2"."""
    plain, units = ("dead", "stop", "north", "south", "east", "west"), arrays["units"]
    frames, agents = len(arrays["loops"]), int(units["number"][units["alliance"] == 1].max())
    actions, heals = (
        np.full((frames, agents), NO_ACTION, np.int16),
        np.zeros((frames, agents), bool),
    )
    for frame, lines in enumerate(arrays.get("orders", ())):
        for agent, line in enumerate(lines.splitlines()):
            verb, _, target = line.rpartition(": ")[2].partition(" ")
            actions[frame, agent] = len(plain) + int(target) if target else plain.index(verb)
            heals[:, agent] |= verb == "heal"
    unrecorded = np.zeros((frames, agents, 0), np.float32)
    return {"agent_actions": actions, "agent_heals": heals} | dict.fromkeys(
        ("agent_available", "agent_observations", "agent_ranges"), unrecorded
    )
