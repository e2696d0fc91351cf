"""Brings what earlier releases stored up to today's formats. No other module knows an old one.

`tests/samples` has files from every release, and all of them must keep opening. To change a format,
raise its number and add a step here. Scenario formats 1 and 2 are both current: one varies a
mini-game, and the other describes a whole task.
"""

from pathlib import Path
from typing import Any

from numpy.lib.recfunctions import require_fields

from sc2agents.errors import UsageError
from sc2agents.spec.batches import Arrays
from sc2agents.spec.view import UNIT

Json = dict[str, Any]

RUN_FORMAT = 2  # Of checkpoints and config.json.
RECORDING_FORMAT = 1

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
    """Returns a recording's description and arrays in today's format.

    Format 1 has since gained the names of a scenario's unit types, and more fields for each unit.
    """
    return {"names": {}} | stored, arrays | {"units": require_fields(arrays["units"], UNIT)}
