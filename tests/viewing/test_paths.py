"""Paths and disks that will not do."""

import errno
import os
import shutil
import tempfile
from contextlib import contextmanager

import pytest

from sc2agents import evaluate
from sc2agents.cli.main import main
from sc2agents.errors import UsageError
from sc2agents.files import replay_folder
from tests.viewing.staged import SAMPLE

LONG = "x" * 300
NO_HOME = "~no-such-user"


@contextmanager
def full_disk():
    """Writing past a file's first kilobyte fails, here and in child processes."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"watch {NO_HOME}/a.sc2rec", "user who is unknown"),
        (f"watch {LONG}.sc2rec", "too long"),
        (f"watch {LONG}.SC2Replay", "too long"),
        ("watch a\0.sc2rec", "null"),
        ("watch folder.gif", "Give a recording or a run"),
        (f"watch SAMPLE --out {NO_HOME}/a.gif", "user who is unknown"),
        (f"watch SAMPLE --out {LONG}.html", "too long"),
        (f"watch SAMPLE --out {LONG}/a.mp4", "too long"),
        (f"watch SAMPLE --out {LONG[:250]}.html", "too long. Choose another --out"),
        ("watch SAMPLE --out folder.gif", "is a folder"),
        ("watch SAMPLE --out absent/a.gif", "no folder absent"),
        (f"plot {NO_HOME}/runs", "user who is unknown"),
        (f"plot {LONG}", "too long"),
        (f"plot . --out {NO_HOME}/a.png", "user who is unknown"),
        (f"plot . --out {LONG}/a.png", "too long"),
    ],
    ids=lambda value: value[:30],
)
def test_a_path_that_will_not_do_gets_one_line(line, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("folder.gif")
    assert main([str(SAMPLE) if word == "SAMPLE" else word for word in line.split()]) == 2
    (said,) = capsys.readouterr().err.splitlines()
    assert message in said
    assert os.listdir() == ["folder.gif"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [(f"{NO_HOME}/out", "unknown"), (LONG, "too long"), (SAMPLE, "Not a directory")],
    ids=["home", "long", "file"],
)
def test_a_replay_dir_that_will_not_do_is_refused(typed, message):
    with pytest.raises(UsageError, match=message):
        replay_folder(typed)


def test_an_unwritable_folder_is_refused_before_the_work(tmp_path, monkeypatch, capsys):
    def refuse(**_):  # Permissions would not stop a test that runs as root.
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    with pytest.raises(UsageError, match=r"Permission denied\. Choose another --replay_dir"):
        replay_folder(tmp_path)
    assert main(["watch", "absent.sc2rec", "--out", str(tmp_path / "a.gif")]) == 2
    assert "Permission denied. Choose another --out" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["a.html", "a.gif", "a.mp4"])
def test_a_full_disk_leaves_the_old_output(name, tmp_path, capsys):
    if name == "a.mp4" and not shutil.which("ffmpeg"):
        pytest.skip("Needs the program ffmpeg")
    (tmp_path / name).write_text("old")
    small = [] if name == "a.html" else ["--width", "160"]
    with full_disk():
        assert main(["watch", str(SAMPLE), "--out", str(tmp_path / name), *small]) == 2
    (said,) = capsys.readouterr().err.splitlines()
    assert "Choose another --out" in said
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_full_disk_leaves_no_empty_recording(tmp_path):
    options = {"map": SAMPLE.with_name("scenario-1.toml"), "agent": "random", "save_replay": True}
    evaluate(replay_dir=tmp_path, **options)
    before = list(tmp_path.iterdir())
    with pytest.raises(UsageError, match="Choose another --replay_dir"), full_disk():
        evaluate(replay_dir=tmp_path, **options)
    assert list(tmp_path.iterdir()) == before
