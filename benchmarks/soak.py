"""Mistreats runs through PySC2, and checks that nothing is lost: `python -m benchmarks.soak`.

Each life of the trainer meets random kills and stalls of games and workers, and ends by SIGKILL.
The next one resumes it. The count goes on from the kept result, in a new run.
"""

import contextlib
import csv
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import psutil

from benchmarks.records import ROOT, Results
from sc2agents import evaluate
from sc2agents.envs.sc2.installation import simulator_as_game
from sc2agents.run.checkpoint import Checkpoint, RunFolder
from sc2agents.sim.warm_up import compile_engine

LIVES, FAULTS_PER_LIFE = 4, 5
USUAL_UPDATES = 1563  # Of the README's A2C command.
PROGRAM = (sys.executable, str(ROOT / "run_agents.py"))
_SMALL = "--map MoveToBeacon --network mlp --resolution 8 --seed 1 --eval_every 1000000000"
# Short episodes, and a save after each update, so that many kills land in one.
VICTIMS = {
    "MoveToBeacon": f"{_SMALL} --num_envs 1 --num_scripts 1 --step_mul 240",
    "3m": "--map 3m --algorithm qmix --seed 1 --num_envs 2 --batch_episodes 2 --step_mul 32",
}
_THROUGH_PYSC2 = (
    "--backend sc2 --nsteps 8 --game_timeout 4 --save_every 0 --timesteps 1000000000 --log stdout"
)
_PATIENCE = 300  # Seconds without progress that count as a hang.


def _wait_for(condition: Callable[[], Any], what: str) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"Waited in vain for {what}"
        time.sleep(0.1)


def _has_ended(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


class Life:
    def __init__(self, command: Sequence[str], folder: RunFolder) -> None:
        self._folder, self._family = folder, set[psutil.Process]()
        self._log = (folder.path.parent / "output.txt").open("a")
        self._trainer = psutil.Popen(command, cwd=ROOT, stdout=self._log, stderr=subprocess.STDOUT)

    def _last_save(self) -> int | None:
        self._family.update(self._trainer.children(recursive=True))
        assert self._trainer.poll() is None, Path(self._log.name).read_text()[-3000:]
        with contextlib.suppress(FileNotFoundError):
            return self._folder.latest.stat().st_mtime_ns
        return None

    def await_updates(self, count: int = 3) -> None:
        saves = {None, self._last_save()}
        wanted = len(saves) + count
        _wait_for(lambda: saves.add(self._last_save()) or len(saves) >= wanted, "training to go on")

    def mistreat(self, chance: random.Random) -> str:
        roles = {"worker": "multiprocessing.spawn", "game": "sc2agents.sim.server"}
        role, blow = chance.choice(list(roles)), chance.choice([signal.SIGKILL, signal.SIGSTOP])
        living = [each for each in self._trainer.children(recursive=True) if not _has_ended(each)]
        victim = chance.choice([each for each in living if roles[role] in str(each.cmdline())])
        victim.send_signal(blow)
        _wait_for(lambda: _has_ended(victim), f"the {role} to be ended")
        self.await_updates()
        return f"{role}s {'killed' if blow == signal.SIGKILL else 'stalled'}"

    def end(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            self._family.update(self._trainer.children(recursive=True))
            self._trainer.kill()
        self._trainer.wait()
        self._log.close()
        _wait_for(lambda: all(map(_has_ended, self._family)), "the orphans to be ended")


def _check_files(folder: RunFolder, steps_before: int) -> int:
    kept = map(Checkpoint.load, filter(Path.exists, folder.newest_first))
    steps = [checkpoint.state.counters.steps for checkpoint in kept]
    assert steps[0] > steps_before, "Progress was lost"
    with folder.progress.open() as file:
        rows = list(csv.DictReader(file))[:-1]  # Resuming drops the last if it is torn.
    assert all(row["game"] == "simulator" for row in rows), "A row is torn"
    logged = [int(row["steps"]) for row in rows]
    assert logged == sorted(set(logged)), "A row is repeated"
    return steps[0]


def live(
    victim: str, lives: int, faults: int, scratch: Path, seed: int, program: Sequence[str] = PROGRAM
) -> Any:
    """Yields the faults of each life, once its checks have passed."""
    folder, chance, steps = RunFolder(scratch / "run"), random.Random(seed), 0
    with simulator_as_game():
        # A server compiles raw commands when it first gets one, which would count as a stall.
        evaluate(map="3m", agent="random", backend="sc2", episodes=1)
        for number in range(lives):
            flags = ["--resume"] if number else f"{VICTIMS[victim]} {_THROUGH_PYSC2}".split()
            life = Life([*program, *flags, "--run_dir", str(folder.path)], folder)
            try:
                life.await_updates()
                suffered = [life.mistreat(chance) for _ in range(faults)]
                time.sleep(chance.random() / 2)
            finally:
                life.end()
            steps = _check_files(folder, steps)
            yield [*suffered, "trainers killed"]


def memory(scratch: Path) -> dict[str, float]:
    """Resident megabytes after the usual number of updates, and the most over ten times as many."""
    folder, samples = RunFolder(scratch / "memory"), []
    flags = f"{_SMALL} --backend sim --num_envs 3 --num_scripts 1 --nsteps 2 --nosave_replay"
    command = [*PROGRAM, *flags.split(), "--timesteps", "1000000000", "--run_dir", folder.path]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as trainer:
        try:
            while not samples or samples[-1][0] < 10 * USUAL_UPDATES:
                time.sleep(1)
                rows = (
                    folder.progress.read_text().splitlines()[1:] if folder.progress.exists() else []
                )
                samples += [
                    (int(row.split(",")[2]), trainer.memory_info().rss / 1e6) for row in rows[-1:]
                ]
                assert trainer.poll() is None
        finally:
            trainer.kill()
    settled = [megabytes for updates, megabytes in samples if updates >= USUAL_UPDATES]
    return {
        f"MB after {USUAL_UPDATES:,} updates": round(settled[0]),
        f"Most MB up to {10 * USUAL_UPDATES:,} updates": round(max(settled)),
    }


def main() -> None:
    compile_engine()
    results = Results("soak")
    for victim in VICTIMS:
        counts = Counter(results.get(victim))
        done = counts["trainers killed"]
        with tempfile.TemporaryDirectory() as scratch:
            # The last life only shows that the run resumes after the last kill.
            lives = LIVES + 1 - done if done < LIVES else 0
            for suffered in live(victim, lives, FAULTS_PER_LIFE, Path(scratch), done):
                counts.update(suffered)
                results.keep(victim, counts)
                print(victim, dict(counts), flush=True)
    if not results.get("memory"):
        with tempfile.TemporaryDirectory() as scratch:
            results.keep("memory", memory(Path(scratch)))
    for name in (*VICTIMS, "memory"):
        print(name, results.get(name))


if __name__ == "__main__":
    main()
