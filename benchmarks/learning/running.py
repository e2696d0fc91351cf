"""Runs one trial as a user would, and watches it from outside."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.learning.trials import Trial
from benchmarks.records import ROOT
from sc2agents.reporting.curves import Curves, read_progress
from sc2agents.run.checkpoint import RunFolder


def _megabytes(process: psutil.Process) -> float:
    """Resident memory, with that of its children."""
    with contextlib.suppress(psutil.Error):
        family = [process, *process.children(recursive=True)]
        return sum(each.memory_info().rss for each in family) / 1e6
    return 0.0


def _others_cpu_seconds() -> float:
    """Of everything on the machine but this process and its ended children."""
    machine = psutil.cpu_times()
    return machine.user + machine.nice + machine.system - sum(os.times()[:4])


def watch(command: list[str], **environment: str) -> dict[str, float]:
    started, others, lines, peak = time.monotonic(), _others_cpu_seconds(), [], 0.0
    used = sum(os.times()[2:4])
    with psutil.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        timed = ((time.monotonic() - started, line) for line in process.stdout)
        reader = threading.Thread(target=lines.extend, args=(timed,))
        reader.start()
        while reader.is_alive():
            peak = max(peak, _megabytes(process))
            reader.join(0.5)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed.")
    seconds = time.monotonic() - started
    return {
        "update_seconds": round(next(when for when, line in lines if "steps |" in line), 1),
        "seconds": round(seconds),
        "cpu_seconds": round(sum(os.times()[2:4]) - used),
        "other_cores": round((_others_cpu_seconds() - others) / seconds, 2),
        "cores": len(os.sched_getaffinity(0)),
        "peak_megabytes": round(peak),
    }


def run(trial: Trial, cold: bool = False, keep_in: Path | None = None) -> dict[str, Any]:
    """A `cold` run has to compile the simulator and its network."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep_in or Path(scratch, "run")
        shutil.rmtree(folder, ignore_errors=True)
        command = [sys.executable, str(ROOT / "run_agents.py"), *trial.arguments]
        command += [] if "--env" in trial.flags else ["--nosave_replay", "--backend", "sim"]
        cache = {"NUMBA_CACHE_DIR": str(Path(scratch, "cache"))} if cold else {}
        result: dict[str, Any] = watch([*command, "--run_dir", str(folder)], **cache)
        closing = RunFolder(folder).closing_evaluation()
        log = read_progress(folder)
    closing = {key: value for key, value in closing.items() if not isinstance(value, list)}
    result |= {"arguments": trial.arguments, "cold": cold, "curve": evaluation_curve(log)}
    result["training_seconds"] = round(log["seconds"][-1])
    if not np.isnan(rate := log["eval_win_rate"][-1]):
        result["last_win_rate"] = float(rate)
    return result | closing


def evaluation_curve(log: Curves) -> list[tuple[int, float]]:
    """Returns the steps and the score of each of a run's evaluations."""
    rows = zip(log["steps"], log["eval_score"], strict=True)
    return [(int(steps), float(score)) for steps, score in rows if not np.isnan(score)]
