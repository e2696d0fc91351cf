"""Ends the processes that this one started, even if this one is killed outright.

A small process of its own reads orders from a pipe, which closes when we end, however we do.
It runs this file alone, so the top of this file imports nothing from the package.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading

_lock = threading.RLock()
_guarded: dict[int, str | None] = {}
_reapers: list["subprocess.Popen[str]"] = []  # One while there are guarded processes.


def guard(pid: int, scratch_folder: str | None = None) -> None:
    """Has this process killed, and the folder deleted, if we end without releasing it."""
    from sc2agents.shell import detached

    with _lock:
        if not _reapers:
            command = [sys.executable, "-I", "-S", __file__]
            _reapers.append(
                subprocess.Popen(command, stdin=subprocess.PIPE, text=True, **detached())
            )
        _guarded[pid] = scratch_folder
        _tell_reaper()


def is_guarded(pid: int) -> bool:
    """Whether this id still belongs to a process that we started."""
    return pid in _guarded


def release(pid: int) -> None:
    """Stops guarding a process that has ended, before its id can go to another."""
    with _lock:
        if pid in _guarded:
            del _guarded[pid]
            _tell_reaper()
            if not _guarded:
                _reapers.pop().communicate()


def _leave_to_the_parent() -> None:
    """A forked child that kept the pipe would keep the reaper waiting, and overwrite its orders."""
    _guarded.clear()
    if _reapers and (pipe := _reapers.pop().stdin):
        pipe.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_the_parent)


def _tell_reaper() -> None:
    # If someone has killed it, we can still work. On Windows a dead pipe is a plain OSError.
    with contextlib.suppress(OSError):
        print(json.dumps(_guarded), file=_reapers[0].stdin, flush=True)


def kill_group(pid: int) -> None:
    """Kills the process, and those that it started if it leads a group."""
    with contextlib.suppress(OSError):  # It has ended already.
        if hasattr(os, "killpg"):
            os.killpg(pid, signal.SIGKILL)
        else:
            os.kill(pid, signal.SIGTERM)


if __name__ == "__main__":
    last_order = "{}"
    for order in sys.stdin:
        last_order = order
    for pid, folder in json.loads(last_order).items():
        kill_group(int(pid))
        if folder:
            shutil.rmtree(folder, ignore_errors=True)
