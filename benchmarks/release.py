"""Measures every published table again: `python -m benchmarks.release [--anew]`.

It takes many hours, so Ctrl-C stops it at any time, and it goes on where it was. It refuses to go
on with other code. On another processor it does the jobs that are left, and then repeats the rest.
`--anew` begins again at this commit. A result stays until its new one has come.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from llvmlite import binding

from benchmarks import alone, atari
from benchmarks.learning import trials
from benchmarks.records import ALL, ROOT, Results, write_table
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
    *_each("learning", trials.FIRST_COMMAND, on_two_cores=True),
    Job("speed", "", packages=("stable_baselines3",), on_two_cores=True),
    Job("scaling", packages=("ray",), on_two_cores=True),
    Job("atari", "", packages=("ale_py",)),
    Job("engine_cost", f"${OTHER}", (OTHER,)),
    Job("battles", "", (RECORDINGS,)),
    Job("fidelity", "", (RECORDINGS,)),
    Job("smac", variables=(JAXMARL_PYTHON,), packages=("smac",)),
    Job("smac.equality_v2", "", packages=("smacv2",)),
    Job("teams.speed", variables=(JAXMARL, JAXMARL_PYTHON)),
    Job("teams.pretrained"),
    Job("maps"),
    *_each("alone", alone.TRIALS),
    *_each("teams.wins", wins.TRIALS),
    *_each("teams.curves", curves.PUBLISHED),
    *_each("learning", trials.DEFAULTS | trials.GYMNASIUM),
    Job("cores", f"${OTHER} {ALL}", (OTHER,), on_two_cores=True),
)


class Measurement:
    """The commit of one measurement, and the processor on which it has done each of `jobs`."""

    def __init__(self, jobs: Iterable[Job], anew: bool) -> None:
        self._jobs, self._results, self._lock = list(jobs), Results("release"), threading.Lock()
        self._cores = sorted(os.sched_getaffinity(0))
        self._processor = f"{binding.get_host_cpu_name()}, {len(self._cores)} cores"
        self.failures: list[str] = []
        state = self._results.get("state")
        if anew:
            state = {"commit": _git("rev-parse", "--short", "HEAD"), "done": {}}
        if not state:
            sys.exit("No measurement is under way. Begin one with --anew.")
        if changed := _changed_since(state["commit"]):
            sys.exit(f"These differ from {state['commit']}. Commit, and give --anew:\n{changed}")
        if anew:
            for folder in (atari.FOLDER.path, curves.FOLDER):  # Or they go on from older code's.
                shutil.rmtree(folder, ignore_errors=True)
        self._commit: str = state["commit"]
        self._done: dict[str, str] = state["done"]
        self._record()

    def finish(self) -> None:
        """Runs the jobs that are left, then another processor's, as many at once as fit."""
        left = [job for job in self._jobs if self._done.get(job.name) != self._processor]
        left.sort(key=lambda job: job.name in self._done)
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
            elif _changed_since(self._commit):
                self.failures.append(f"{job.name} was left out, since the package has changed.")
            elif job.succeeds_on(cores):
                self._record(job.name)
            else:
                self.failures.append(f"{job.name} failed.")

    def _record(self, *done: str) -> None:
        with self._lock:
            self._done |= dict.fromkeys(done, self._processor)
            self._results.keep("state", {"commit": self._commit, "done": self._done})
            modules: dict[str, Counter[str]] = defaultdict(Counter)
            for job in self._jobs:
                modules[self._done.get(job.name, "None yet")][job.module] += 1
            rows = [
                [self._commit, RULES_VERSION, processor, _listed(counts)]
                for processor, counts in modules.items()
            ]
            write_table("results.md", "release", ["Commit", "Rules", "Processor", "Jobs"], rows)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"`{name}`" + f" ({count})" * (count > 1) for name, count in counts.items())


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
