"""The training loop, which every algorithm shares: play, update, record, evaluate, save."""

import time
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

import numpy as np

from sc2agents.errors import UsageError
from sc2agents.evaluation.scores import rules_version_of
from sc2agents.networks.variables import values_of
from sc2agents.spec.batches import prefixed, section
from sc2agents.spec.seeds import Purpose, derive_seeds
from sc2agents.training.audience import Audience
from sc2agents.training.checkpoints import Checkpoint, Counters
from sc2agents.training.config import Config
from sc2agents.training.display import Display
from sc2agents.training.drivers import open_driver
from sc2agents.training.health import Health
from sc2agents.training.interrupts import stop_requests
from sc2agents.training.metrics import Recorder
from sc2agents.training.run_folder import RunFolder
from sc2agents.training.task import Task, make_learner, score

_SECONDS_BETWEEN_ROWS = 2


class Trainer:
    def __init__(self, config: Config, task: Task, folder: RunFolder) -> None:
        self.config, self.task, self.folder = config, task, folder
        self.random = np.random.default_rng(derive_seeds(config.seed, Purpose.LEARNER, 4))
        self.learner = make_learner(config, task.interface, self.random)
        self.counters, self._health = Counters(), Health()
        self._good_enough = False

    @property
    def progress(self) -> float:
        return self.config.progress(self.counters.steps, self.counters.seconds)

    @property
    def finished(self) -> bool:
        return self.progress == 1 or self._good_enough

    def run(self, resumed: Checkpoint | None) -> None:
        """However it ends, it saves the last good update."""
        config, folder = self.config, self.folder
        self.counters = counters = replace(resumed.counters) if resumed else Counters()
        with ExitStack() as opened:
            self._audience = opened.enter_context(closing(Audience(config, self.task, folder)))
            self._driver = opened.enter_context(
                open_driver(config, self.task, self.learner, counters.updates)
            )
            if resumed:
                self._restore(resumed)
            game = self._driver.game
            self._save()  # Before the config, so that a folder that holds a run can always resume.
            folder.write_config(config, game, rules_version_of(game))
            recorder = Recorder(config, folder, counters, game, self.learner.metric_names)
            self._recorder = opened.enter_context(closing(recorder))
            self._display = opened.enter_context(Display(config.log != "stdout", self.progress))
            stop = opened.enter_context(stop_requests())
            self._last_row = -np.inf
            try:
                while not self.finished and not stop.is_set():
                    self._iterate()
            finally:
                self._record()
                self._save()

    def _restore(self, resumed: Checkpoint) -> None:
        self.learner.adopt(resumed.model)
        games_go_on = self._driver.resume(section("pool", resumed.training))
        self.learner.restore(resumed.training, games_go_on)
        self.random.bit_generator.state = resumed.random_state
        with suppress(UsageError):  # The best one can be newer than the one that we resume from.
            self.counters.best_score = self.folder.load("best").counters.best_score

    def _iterate(self) -> None:
        counters, evaluations, started = self.counters, self._evaluations_due(), time.perf_counter()
        activity, metrics = self._driver.advance(self.progress)
        counters.seconds += time.perf_counter() - started
        self._recorder.add(activity, metrics)
        self._health.check(activity, metrics)
        self._audience.follow(activity, counters.steps, self.learner)
        if self._evaluations_due() > evaluations or self.progress == 1:
            self._evaluate()
        elif counters.seconds - self._last_row >= _SECONDS_BETWEEN_ROWS:
            self._record()
        if counters.seconds - self._last_save >= self.config.save_every:
            self._record()
            self._save()

    def _evaluations_due(self) -> int:
        if self.config.eval_every:
            return self.counters.steps // self.config.eval_every
        return int(self.progress * self.task.pace.evaluations)

    def _evaluate(self) -> None:
        config, counters = self.config, self.counters
        episodes = config.eval_episodes or min(self.task.pace.episodes, config.episodes)
        agent = self.learner.agent(config.seed, greedy=False)
        mean = score(agent, self.task, episodes, config.seed, Purpose.CHOOSING_BEST).mean
        self._record(mean)
        if clip := self._audience.clip(self._driver.game):
            self._recorder.write_clip(clip)
        self._good_enough = config.suffices(mean)
        if counters.best_score is None or mean >= counters.best_score:
            counters.best_score = mean
            self.folder.evaluation.unlink(missing_ok=True)  # It is of the best one until now.
            self._checkpoint().save(self.folder.best)
            self._save()

    def _record(self, eval_score: float | None = None) -> None:
        self._last_row = self.counters.seconds
        if row := self._recorder.write_row(eval_score):
            self._display.show(row, self.progress)

    def _checkpoint(self) -> Checkpoint:
        model = values_of(self.learner.model.variables)
        return Checkpoint(self.config, self.task.interface, self._driver.game, self.counters, model)

    def _save(self) -> None:
        training = self.learner.state() | prefixed("pool", self._driver.snapshot())
        random_state = dict(self.random.bit_generator.state)
        self.folder.save_latest(
            replace(self._checkpoint(), training=training, random_state=random_state)
        )
        self._last_save = self.counters.seconds
