"""The `eval` command."""

import contextlib
import json as json_module
import sys
from typing import Any

from sc2agents.cli.command import Command, Flag
from sc2agents.cli.train import flag_of
from sc2agents.experiment.evaluate import evaluate
from sc2agents.experiment.options import ALL_OPTIONS

_AS_IN_TRAINING = (
    "map", "backend", "resolution", "step_mul", "vary_rules", "replay_dir", "render", "race",
    "difficulty", "functions", "layers", "actions", "order_steps", "device",
)  # fmt: skip


def _run(json: bool = False, **options: Any) -> None:
    with contextlib.redirect_stdout(sys.stderr if json else sys.stdout):  # An agent may print.
        scores = evaluate(**options)
    print(json_module.dumps(scores.as_dict()) if json else scores)


COMMAND = Command(
    "Score a checkpoint, a script, random play or any PySC2 agent.",
    {
        "run_dir": Flag(str, "The run whose checkpoint plays, or one of its .npz files."),
        "checkpoint": Flag(str, "Which of them. [best|latest]"),
        "agent": Flag(
            str, "In place of --run_dir: random, scripted, pretrained or package.module.Class."
        ),
        "episodes": Flag(int, "Episodes to play; 100 by default, or 1 to record or render."),
        "seed": Flag(int, "Picks the episodes, which are never those of training; 0 by default."),
        "greedy": Flag(
            bool, "Take the most likely action instead of sampling, as a team always does."
        ),
        "save_replay": Flag(bool, "Record each episode; on the real game, as a .SC2Replay too."),
        "opponent": Flag(
            str,
            "On a melee map, the computer's race. Against a team: another run's folder, random, "
            "scripted or pretrained.",
        ),
        "json": Flag(bool, "Print one JSON object and nothing else."),
    }
    | {name: flag_of(ALL_OPTIONS[name]) for name in _AS_IN_TRAINING},
    _run,
)
