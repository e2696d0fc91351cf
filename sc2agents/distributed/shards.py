"""Spreads a fixed number of shards over this process and any workers that have joined it.

A shard is an object that can be pickled, such as a batch of envs. Each process has a host, such as
a copy of the algorithm, and `map` calls `function(host, shard, argument)` wherever the shard is.
The result must not depend on where that is. Then work can begin before any worker has started, and
go on when one is lost.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import cloudpickle

from sc2agents.distributed.workers import (
    MOST_FAILURES,
    START_SECONDS,
    Job,
    JobMaker,
    WorkerGroup,
    WorkerLostError,
)
from sc2agents.errors import UsageError, warn
from sc2agents.threads import shares_of

Host = TypeVar("Host")
Shard = TypeVar("Shard")
Request = Callable[[Any, dict[int, Any]], Any]  # Of a process's host, and its shards by number.

HERE = -1  # In place of a worker's number.


class WorkerCheck(NamedTuple):
    """A result that a worker must match before it joins. Computing it also compiles its graphs."""

    compute: Callable[[Any], Any]  # Of the host.
    matches: Callable[[Any], bool]


class Shards(Generic[Host, Shard]):
    """Keeps track of where each of `shards` is. `replacement(number)` stands in for a lost one."""

    def __init__(
        self, host: Host, shards: Sequence[Shard], replacement: Callable[[int], Shard]
    ) -> None:
        self._host = host
        self._replacement = replacement
        self._here = dict(enumerate(shards))
        self._places = [HERE] * len(shards)
        self._workers: WorkerGroup | None = None
        self._starting: set[int] = set()
        self._checking: set[int] = set()
        self._checks: dict[int, WorkerCheck] = {}
        self._joined: set[int] = set()
        self._losses = Counter[int]()

    @property
    def processes(self) -> int:
        """The processes that have shards, this one included."""
        return len(set(self._places))

    @property
    def has_pending_workers(self) -> bool:
        """Whether any worker has yet to join."""
        return bool(self._starting or self._checking)

    def map(
        self, function: Callable[[Host, Shard, Any], Any], arguments: Sequence[Any]
    ) -> list[Any]:
        """Returns `function(host, shard, argument)` for the first shards, one for each argument.

        Each process takes its shards from the last to the first, and the first is always here.
        """
        by_place: dict[int, dict[int, Any]] = {HERE: {}}
        for number, argument in enumerate(arguments):
            by_place.setdefault(self._places[number], {})[number] = argument
        replies = self._ask({at: partial(_call, function, each) for at, each in by_place.items()})
        if len(replies) < len(by_place):  # The lost shards are here now.
            lost = {n: by_place[at][n] for at in by_place.keys() - replies for n in by_place[at]}
            replies[HERE] |= _call(function, lost, self._host, self._here)
        results = {number: reply[number] for reply in replies.values() for number in reply}
        return [results[number] for number in range(len(arguments))]

    def swap(self, shards: Sequence[Shard]) -> None:
        """Puts other shards in the places of these."""
        self._here = dict(enumerate(shards))
        self._hand_out()

    # Workers come and go.

    def start_workers(
        self,
        start: Callable[[list[JobMaker]], WorkerGroup],
        host: Callable[[], AbstractContextManager[Host]],
        count: int,
        environment: dict[str, str],
    ) -> None:
        """Has `start` start `count` workers, and does not wait for them.

        Each sets the variables of `environment`, and then enters `host()`.
        """
        try:
            self._job = partial(_serve, cloudpickle.dumps(host), environment)
        except Exception as error:  # Pickling runs the code of whatever it meets.
            self._warn_of_unused_worker(f"The algorithm cannot be copied to a worker: {error}")
            return
        self._workers = start([self._job] * count)
        self._starting = set(range(count))

    def add_ready_workers(self, check: WorkerCheck, wait: bool = False) -> None:
        """Checks the workers that have started, and once all are through gives them shards."""
        assert self._workers
        for worker, _ in self._replies_of(self._starting, wait):
            self._workers.send(worker, partial(_run_check, check.compute), START_SECONDS)
            self._checking.add(worker)
            self._checks[worker] = check
        for worker, answer in self._replies_of(self._checking, wait):
            if self._checks.pop(worker).matches(answer):
                self._joined.add(worker)
            else:
                self._warn_of_unused_worker(
                    f"Worker {worker}'s copy of the algorithm gets other results."
                )
                self._workers.send(worker, None)
        if not self.has_pending_workers:
            self._share_out([HERE, *sorted(self._joined)])

    def stop_workers(self) -> None:
        """Takes all shards back, and ends the workers."""
        if self._workers:
            try:
                self._share_out([HERE])
            finally:
                self._abandon_workers()

    def _replies_of(self, pending: set[int], wait: bool) -> Iterator[tuple[int, Any]]:
        """Takes out of `pending` those that have replied, and yields all but the failed."""
        assert self._workers
        for worker in sorted(pending):
            if wait or self._workers.has_replied(worker):
                pending.remove(worker)
                try:
                    yield worker, self._workers.reply(worker)
                except (WorkerLostError, UsageError) as error:
                    self._warn_of_unused_worker(str(error))

    def _warn_of_unused_worker(self, reason: str) -> None:
        warn(f"{reason}\nThe run goes on with fewer cores, to the same result.")

    def _share_out(self, places: list[int]) -> None:
        """Moves the shards, so that each of `places` has an equal share."""
        numbers = range(len(self._places))
        shares = shares_of(len(numbers), min(len(places), len(numbers)))
        wanted = [at for at, share in zip(places, shares, strict=False) for _ in numbers[share]]
        if wanted == self._places:
            return
        for reply in self._ask(dict.fromkeys({*self._places} - {HERE}, _hand_back)).values():
            self._here |= cloudpickle.loads(reply)
        self._places = [at if at in self._joined else HERE for at in wanted]
        self._hand_out()

    def _hand_out(self) -> None:
        """Sends each shard from here to its place."""
        handed = {at: dict[int, Shard]() for at in {*self._places} - {HERE}}
        for number, at in enumerate(self._places):
            if at != HERE:
                handed[at][number] = self._here.pop(number)
        self._ask({at: partial(_take_on, cloudpickle.dumps(each)) for at, each in handed.items()})

    def _ask(self, requests: dict[int, Request]) -> dict[int, Any]:
        """Runs each request in its place, all at once. A lost worker's reply is left out."""
        workers, replies = [at for at in requests if at != HERE], {}
        try:
            for worker in workers:
                assert self._workers
                self._workers.send(worker, requests[worker])
            if HERE in requests:
                replies[HERE] = requests[HERE](self._host, self._here)
            for worker in workers:
                assert self._workers
                try:
                    replies[worker] = self._workers.reply(worker)
                except WorkerLostError as error:
                    self._replace(worker, error)
        except BaseException:
            self._abandon_workers()  # Their replies would be taken for those of the next request.
            raise
        return replies

    def _replace(self, worker: int, error: WorkerLostError) -> None:
        assert self._workers
        self._joined.remove(worker)
        self._renew_shards_of({worker})
        self._losses[worker] += 1
        if self._losses[worker] >= MOST_FAILURES:
            warn(f"{error}\nIt was lost {MOST_FAILURES} times, so the run goes on without it.")
            return
        warn(f"{error}\nStarting another. Its unfinished episodes do not count.")
        self._workers.replace(worker, self._job)
        self._starting.add(worker)

    def _renew_shards_of(self, workers: set[int]) -> None:
        for number, at in enumerate(self._places):
            if at in workers:
                self._here[number], self._places[number] = self._replacement(number), HERE

    def _abandon_workers(self) -> None:
        workers, self._workers = self._workers, None
        if workers:
            workers.kill()
        self._renew_shards_of(self._joined)
        self._starting, self._checking, self._joined = set(), set(), set()


def _serve(pickled_host: bytes, environment: dict[str, str]) -> Job:
    """A worker's life: it makes its host, and runs requests on that and its shards until None."""
    os.environ.update(environment)  # Unpickling loads the libraries that read them.
    shards: dict[int, Any] = {}
    with cloudpickle.loads(pickled_host)() as host:
        request = yield None
        while request:
            request = yield request(host, shards)


# The requests.


def _call(
    function: Callable[..., Any], arguments: dict[int, Any], host: object, shards: dict[int, Any]
) -> dict[int, Any]:
    numbers = sorted(arguments, reverse=True)
    return {number: function(host, shards[number], arguments[number]) for number in numbers}


def _run_check(compute: Callable[[Any], Any], host: object, _shards: object) -> Any:
    return compute(host)


# Shards travel by cloudpickle, since they may hold a class that only the user's program has.


def _take_on(pickled: bytes, _host: object, shards: dict[int, Any]) -> None:
    shards |= cloudpickle.loads(pickled)


def _hand_back(_host: object, shards: dict[int, Any]) -> bytes:
    return bytes(cloudpickle.dumps({number: shards.pop(number) for number in list(shards)}))
