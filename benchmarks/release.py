"""Measures every published figure again: `python -m benchmarks.release [--anew]`.

It takes days on two cores, so it can be stopped at any time, and goes on where it was. It refuses
to go on with other code or on another processor. `--anew` begins again at this commit, and deletes
each benchmark's results as its turn comes; git has the old ones.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
from typing import Any, NamedTuple

from llvmlite import binding

from benchmarks.records import ROOT, Results, write_table
from sc2agents.sim import RULES_VERSION

RECORDINGS, OTHER = "SC2AGENTS_RECORDINGS", "SC2AGENTS_OTHER_CHECKOUT"
JAXMARL, JAXMARL_PYTHON = "SC2AGENTS_JAXMARL", "SC2AGENTS_JAXMARL_PYTHON"


class Benchmark(NamedTuple):
    """`commands` are modules of `benchmarks` with their arguments. Each continues by itself."""

    results: str
    commands: tuple[str, ...]
    variables: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    on_one_core: bool = False

    def lacking(self) -> list[str]:
        unset = [name for name in self.variables if name not in os.environ]
        return unset + [name for name in self.modules if not importlib.util.find_spec(name)]

    def run(self) -> None:
        pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))] * self.on_one_core
        for command in self.commands:
            module, *arguments = (os.path.expandvars(word) for word in command.split())
            program = [*pinned, sys.executable, "-m", f"benchmarks.{module}", *arguments]
            subprocess.run(program, cwd=ROOT, check=True)


# The quick ones first. `maps` writes the README's table, which also shows the results of `alone`.
BENCHMARKS = (
    Benchmark("battles", ("battles",), (RECORDINGS,)),
    Benchmark("fidelity", ("fidelity",), (RECORDINGS,)),
    Benchmark("engine_cost", (f"engine_cost ${OTHER}",), (OTHER,)),
    Benchmark("cores", (f"cores ${OTHER}",), (OTHER,)),
    Benchmark("speed", ("speed orders",), modules=("stable_baselines3",)),
    Benchmark("scaling", ("scaling",), modules=("ray",)),
    Benchmark(
        "smac",
        ("smac equality", "smac equality_v2", "smac speed"),
        (JAXMARL_PYTHON,),
        ("smac", "smacv2"),
        on_one_core=True,
    ),
    Benchmark("team-speed", ("teams.speed",), (JAXMARL, JAXMARL_PYTHON), on_one_core=True),
    Benchmark("pretrained-teams", ("teams.pretrained",)),
    Benchmark("soak", ("soak",)),
    Benchmark("alone", ("alone",), on_one_core=True),
    Benchmark("maps", ("maps",)),
    Benchmark("teams", ("teams.wins",), on_one_core=True),
    Benchmark("curves", ("teams.curves",)),
    Benchmark("learning", ("learning",), modules=("ale_py",)),
)


def _git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()


def _state(results: Results, anew: bool) -> dict[str, Any]:
    machine = f"{binding.get_host_cpu_name()}, {len(os.sched_getaffinity(0))} cores"
    state = results.get("state")
    if anew:
        commit = _git("rev-parse", "--short", "HEAD")
        state = {"commit": commit, "machine": machine, "begun": [], "finished": []}
    if not state:
        sys.exit("No measurement is under way. Begin one with --anew.")
    if changed := _git("diff", "--name-only", state["commit"], "--", "sc2agents"):
        sys.exit(f"These differ from {state['commit']}. Commit them, and give --anew:\n{changed}")
    if state["machine"] != machine:
        sys.exit(f"It began on {state['machine']}, not {machine}. Go on there, or give --anew.")
    return state


def main(arguments: list[str]) -> None:
    if arguments not in ([], ["--anew"]):
        sys.exit(__doc__)
    results, left_out = Results("release"), []
    state = _state(results, anew=bool(arguments))
    for benchmark in BENCHMARKS:
        name = benchmark.results
        if name in state["finished"]:
            continue
        if lacking := benchmark.lacking():
            left_out.append(f"{name} needs {' and '.join(lacking)}.")
            continue
        if name not in state["begun"]:
            shutil.rmtree(Results(name).folder, ignore_errors=True)
            shutil.rmtree(ROOT / "runs" / "benchmarks" / name, ignore_errors=True)
            state["begun"].append(name)
            results.keep("state", state)
        benchmark.run()
        state["finished"].append(name)
        results.keep("state", state)
        row = [state["commit"], RULES_VERSION, state["machine"], ", ".join(state["finished"])]
        write_table("results.md", "release", ["Commit", "Rules", "Machine", "Measured"], [row])
    sys.exit("\n".join(left_out) or None)


if __name__ == "__main__":
    main(sys.argv[1:])
