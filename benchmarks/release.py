"""Measures every published table again: `python -m benchmarks.release [--anew]`.

It takes many hours, so Ctrl-C stops it at any time, and it goes on where it was. It refuses to go
on with other code or on another processor. `--anew` begins again at this commit. A result stays
until its new one has come.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from llvmlite import binding

from benchmarks import alone
from benchmarks.learning import trials
from benchmarks.records import ALL, ROOT, RUNS, Results, write_table
from benchmarks.teams import curves, wins
from sc2agents.sim import RULES_VERSION
from sc2agents.sim.warm_up import compile_engine

RECORDINGS, OTHER = "SC2AGENTS_RECORDINGS", "SC2AGENTS_OTHER_CHECKOUT"
JAXMARL, JAXMARL_PYTHON = "SC2AGENTS_JAXMARL", "SC2AGENTS_JAXMARL_PYTHON"


class Job(NamedTuple):
    """`python -m benchmarks.MODULE ARGUMENTS`, which needs those `variables` and `packages`."""

    module: str
    arguments: str = ALL
    variables: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    on_two_cores: bool = False  # Then nothing runs beside it. The others have a core each.

    @property
    def name(self) -> str:
        return f"{self.module} {self.arguments}".strip()

    def lacking(self) -> list[str]:
        unset = [name for name in self.variables if name not in os.environ]
        return unset + [name for name in self.packages if not importlib.util.find_spec(name)]

    def succeeds_on(self, cores: Iterable[int]) -> bool:
        command = ["taskset", "-c", ",".join(map(str, cores)), sys.executable]
        command += ["-m", f"benchmarks.{self.module}"]
        command += map(os.path.expandvars, self.arguments.split())
        return not subprocess.run(command, cwd=ROOT, check=False).returncode


def _each(module: str, names: Iterable[str], **fields: Any) -> list[Job]:
    return [Job(module, name, **fields) for name in names]


JOBS = (
    Job("pong", "", packages=("ale_py",)),
    *_each("teams.wins", wins.TRIALS),
    *_each("teams.curves", curves.PUBLISHED),
    Job("teams.pretrained"),
    Job("teams.speed", variables=(JAXMARL, JAXMARL_PYTHON)),
    Job("smac", variables=(JAXMARL_PYTHON,), packages=("smac",)),
    Job("smac.equality_v2", "", packages=("smacv2",)),
    Job("battles", "", (RECORDINGS,)),
    Job("fidelity", "", (RECORDINGS,)),
    Job("engine_cost", f"${OTHER}", (OTHER,)),
    Job("maps"),
    *_each("alone", alone.TRIALS),
    *_each("learning", trials.DEFAULTS | trials.GYMNASIUM),
    *_each("learning", trials.FIRST_COMMAND, on_two_cores=True),
    Job("speed", "", packages=("stable_baselines3",), on_two_cores=True),
    Job("scaling", packages=("ray",), on_two_cores=True),
    Job("cores", f"${OTHER} {ALL}", (OTHER,), on_two_cores=True),
)


class Measurement:
    """The commit and the machine of one measurement, and which of `jobs` it has done."""

    def __init__(self, jobs: Iterable[Job], anew: bool) -> None:
        self._jobs, self._results, self._lock = list(jobs), Results("release"), threading.Lock()
        self._cores = sorted(os.sched_getaffinity(0))
        self.failures: list[str] = []
        machine = f"{binding.get_host_cpu_name()}, {len(self._cores)} cores"
        state = self._results.get("state")
        if anew:
            state = {"commit": _git("rev-parse", "--short", "HEAD"), "machine": machine, "done": []}
        if not state:
            sys.exit("No measurement is under way. Begin one with --anew.")
        if changed := _changed_since(state["commit"]):
            sys.exit(f"These differ from {state['commit']}. Commit, and give --anew:\n{changed}")
        if state["machine"] != machine:
            sys.exit(f"It began on {state['machine']}, not {machine}. Go on there, or give --anew.")
        if anew:
            shutil.rmtree(RUNS, ignore_errors=True)  # Or long runs would go on from older code's.
        self._state = state
        self._record()

    def finish(self) -> None:
        """Runs the jobs that are left, in order, and as many at once as there are cores."""
        left = [job for job in self._jobs if job.name not in self._state["done"]]
        for on_two_cores, group in groupby(left, lambda job: job.on_two_cores):
            queue = iter(list(group))
            places = [self._cores[:2]] if on_two_cores else [[core] for core in self._cores]
            threads = [
                threading.Thread(target=self._work_through, args=(queue, cores), daemon=True)
                for cores in places
            ]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()

    def _work_through(self, queue: Iterator[Job], cores: list[int]) -> None:
        for job in queue:
            if lacking := job.lacking():
                self.failures.append(f"{job.name} needs {' and '.join(lacking)}.")
            elif _changed_since(self._state["commit"]):
                self.failures.append(f"{job.name} was left out, since the package has changed.")
            elif job.succeeds_on(cores):
                self._record(job.name)
            else:
                self.failures.append(f"{job.name} failed.")

    def _record(self, *done: str) -> None:
        with self._lock:
            state = self._state
            state["done"] += done
            self._results.keep("state", state)
            left = [job.module for job in self._jobs if job.name not in state["done"]]
            row = [
                state["commit"],
                RULES_VERSION,
                state["machine"],
                f"{len(self._jobs) - len(left)} of {len(self._jobs)}",
                ", ".join(f"`{module}`" for module in dict.fromkeys(left)) or "None",
            ]
            header = ["Commit", "Rules", "Processor", "Jobs done", "Benchmarks with jobs left"]
            write_table("results.md", "release", header, [row])


def _git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()


def _changed_since(commit: str) -> str:
    return _git("diff", "--name-only", commit, "--", "sc2agents")


def main(arguments: list[str]) -> None:
    if arguments not in ([], ["--anew"]):
        sys.exit(__doc__)
    measurement = Measurement(JOBS, anew=bool(arguments))
    compile_engine()
    measurement.finish()
    sys.exit("\n".join(measurement.failures) or None)


if __name__ == "__main__":
    main(sys.argv[1:])
