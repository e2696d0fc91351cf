"""`Shards` alone, with lists for shards and threads for workers."""

import threading
from contextlib import nullcontext
from functools import partial

import pytest

from sc2agents.distributed.shards import Shards, WorkerCheck
from sc2agents.distributed.workers import MOST_FAILURES, LocalWorkers

IN_THREADS = partial(LocalWorkers, threads=True)


def hired(count, workers, host=lambda: nullcontext("copy"), matches=bool):
    shards = Shards("learner", [[number] for number in range(count)], lambda n: [f"new {n}"])
    shards.start_workers(IN_THREADS, host, workers, {})
    if shards.has_pending_workers:
        shards.add_ready_workers(WorkerCheck(len, matches), wait=True)
    return shards


def append(host, shard, item):
    if item == "fail in a worker" and host == "copy":
        raise RuntimeError(item)
    shard.append(item)
    return host, shard


def hosts(shards, count):
    return [host for host, _ in shards.map(append, [None] * count)]


def test_shards_are_shared_evenly_and_keep_their_state_as_they_move():
    shards = hired(6, workers=2)
    assert shards.processes == 3
    results = shards.map(append, "abcdef")
    assert [host for host, _ in results] == ["learner"] * 2 + ["copy"] * 4
    shards.stop_workers()
    assert shards.map(append, "ABCDEF") == [
        ("learner", [number, letter, letter.upper()]) for number, letter in enumerate("abcdef")
    ]


def test_a_lost_worker_is_named_and_replaced_and_only_its_shards_begin_anew(caplog):
    shards = hired(4, workers=1)
    results = shards.map(append, ["fail in a worker"] * 4)
    assert [shard[0] for _, shard in results] == [0, 1, "new 2", "new 3"]
    assert "Worker 0 failed" in caplog.text
    assert shards.processes == 1
    shards.add_ready_workers(WorkerCheck(len, bool), wait=True)
    assert hosts(shards, 4) == ["learner", "learner", "copy", "copy"]
    shards.stop_workers()


def test_a_worker_that_is_lost_again_and_again_is_not_replaced_for_ever(caplog):
    shards = hired(2, workers=1)
    for _ in range(MOST_FAILURES):
        shards.add_ready_workers(WorkerCheck(len, bool), wait=True)
        shards.map(append, ["fail in a worker"] * 2)
    assert not shards.has_pending_workers
    assert "goes on without it" in caplog.text
    assert hosts(shards, 2) == ["learner"] * 2
    shards.stop_workers()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"host": lambda: 1 / 0}, "ZeroDivisionError"),
        ({"host": partial(nullcontext, threading.Lock())}, "cannot be copied"),
        ({"matches": lambda _: False}, "gets other results"),
    ],
)
def test_a_worker_that_cannot_do_the_same_work_gets_none(options, reason, caplog):
    shards = hired(2, workers=1, **options)
    assert hosts(shards, 2) == ["learner"] * 2
    assert reason in caplog.text
    shards.stop_workers()


def interrupted_here(host, _shard, _argument):
    if host == "learner":
        raise KeyboardInterrupt


def test_after_an_interruption_no_old_reply_is_taken_for_a_new_one():
    shards = hired(2, workers=1)
    with pytest.raises(KeyboardInterrupt):
        shards.map(interrupted_here, [None] * 2)
    assert shards.map(append, "ab") == [("learner", [0, "a"]), ("learner", ["new 1", "b"])]


def test_other_shards_take_the_places_of_the_old():
    shards = hired(2, workers=1)
    shards.swap([["x"], ["y"]])
    assert shards.map(append, "ab") == [("learner", ["x", "a"]), ("copy", ["y", "b"])]
    shards.stop_workers()
