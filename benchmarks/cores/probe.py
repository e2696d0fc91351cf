"""Times one run of `train` of the checkout on `PYTHONPATH`, and prints JSON.

It runs as a file, so that it can time another release. Its argument is `train`'s keywords as JSON.
With a score as a second argument, it gives the seconds of training until the learner's is that.
"""

import contextlib
import io
import json
import sys
import tempfile
import time
from collections import Counter

import psutil

import sc2agents

SECONDS = 12
SETTLING = 3  # Before and after, so that runs side by side overlap throughout.


class FinishedError(Exception):
    pass


def time_shards(spent: Counter) -> None:
    """Adds up the learner's time in its own shards, in sending, and in waiting and receiving."""
    from sc2agents.distributed.shards import Shards
    from sc2agents.distributed.workers import LocalWorkers

    def timed(owner: type, method: str, name: str) -> None:
        plain = getattr(owner, method)

        def call(*arguments):
            started = time.perf_counter()
            result = plain(*arguments)
            spent[name] += time.perf_counter() - started
            return result

        setattr(owner, method, call)

    timed(Shards, "map", "mapping")
    timed(LocalWorkers, "send", "sending")
    timed(LocalWorkers, "_first_to_answer", "waiting")
    timed(LocalWorkers, "_read", "receiving")


class Clock:
    """Measures the speed once all is compiled and all processes are at work.

    It is no `Callback`, since that name would load TensorFlow before `train` has set it up.
    """

    def __init__(self) -> None:
        self.result, self.spent, self._start = {}, Counter(), None
        self._seconds = 0.0

    def __call__(self, algorithm, metrics) -> None:
        now, steps = time.time(), algorithm.counters.steps
        if "gradient_norm" in metrics:
            self.result.setdefault("first_update", now - psutil.Process().create_time())
        is_compiling = algorithm.counters.seconds == self._seconds
        self._seconds = algorithm.counters.seconds
        if not self.result or is_compiling or getattr(algorithm, "is_starting_workers", False):
            self._ready, self._start = now, None
        elif self._start is None and now - self._ready > SETTLING:
            self._start = now, steps
            self.spent.clear()
        elif self._start and "rate" not in self.result and now - self._start[0] > SECONDS:
            seconds = now - self._start[0]
            self.result["rate"] = (steps - self._start[1]) / seconds
            self.result |= {name: each / seconds for name, each in self.spent.items()}
            children = [each.memory_full_info() for each in psutil.Process().children()]
            self.result["worker_resident"] = max((each.rss for each in children), default=0) / 1e6
            self.result["worker_own"] = max((each.uss for each in children), default=0) / 1e6
        if "rate" in self.result and now - self._ready > SECONDS + 2 * SETTLING:
            raise FinishedError


class Race:
    """Ends a run when the mean score of its latest episodes reaches `goal`."""

    def __init__(self, goal: float) -> None:
        self.result, self._goal = {}, goal

    def __call__(self, algorithm, metrics) -> None:
        if metrics.get("learner_score", 0) >= self._goal:
            self.result = {"seconds": algorithm.counters.seconds, "steps": algorithm.counters.steps}
            raise FinishedError


def main(keywords: str, goal: str = "") -> None:
    options = {"backend": "sim", "log": "stdout", "save_every": 10**6}
    if goal:
        clock = Race(float(goal))
    else:
        clock = Clock()
        with contextlib.suppress(ImportError):
            time_shards(clock.spent)
        # Next to no learning, so that all runs meet the same games, and nothing but training.
        options |= {"lr": 1e-9, "seed": 1, "timesteps": 10**9, "eval_every": 10**9}
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.suppress(FinishedError),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        sc2agents.train(run_dir=folder, callbacks=[clock], **options | json.loads(keywords))
    print(json.dumps(clock.result))


if __name__ == "__main__":
    main(*sys.argv[1:])
