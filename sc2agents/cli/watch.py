"""The `watch` command."""

import webbrowser
from pathlib import Path

from sc2agents.cli.command import Command, Flag
from sc2agents.errors import UsageError, check_range
from sc2agents.evaluation.paths import output_path
from sc2agents.evaluation.recordings import Recording
from sc2agents.experiment.evaluate import record_run
from sc2agents.files import typed_path, write_output
from sc2agents.viewing import videos
from sc2agents.viewing.client_replays import play_in_game
from sc2agents.viewing.viewer import page_of

_MOST_FILES = 16


def _run(*files: str, out: str | None = None, **video: float) -> None:
    paths = list(map(typed_path, files))
    target = None if out is None else output_path(out, (".html", *videos.SUFFIXES))
    is_video = target is not None and target.suffix.lower() in videos.SUFFIXES
    if video and not is_video:
        raise UsageError(f"--{next(iter(video))} is for a video. Add --out NAME.gif or NAME.mp4.")
    if len(paths) > 1 and not is_video:
        raise UsageError(
            f"{len(paths)} files were given, and only a video shows more than one. "
            f"Give one, such as {paths[-1]}, or --out NAME.gif or NAME.mp4."
        )
    if any(path.suffix.lower() == ".sc2replay" for path in paths):
        if target:
            raise UsageError(
                "Only the game shows a .SC2Replay. Use --out on the .sc2rec beside it."
            )
        return play_in_game(paths[0])
    paths = [record_run(path) if path.is_dir() else path for path in paths]
    if target and is_video:
        _write_video(paths, target, **video)
    else:
        page = page_of(Recording.load(paths[0]))
        write_output(target := target or paths[0].with_suffix(".html"), page.encode())
    print(f"Wrote {target}")
    if out is None:
        webbrowser.open(target.resolve().as_uri())
    return None


def _write_video(
    paths: list[Path], target: Path, width: float = 640, seconds: float | None = None
) -> None:
    longest = (
        videos.MOST_GIF_FRAMES / videos.FRAMES_PER_SECOND
        if target.suffix.lower() == ".gif"
        else 3600.0
    )
    check_range("seconds", longest if seconds is None else seconds, 0.1, longest)
    check_range("the number of files", len(paths), 1, _MOST_FILES)
    check_range("width", width, 160, 1920 if len(paths) == 1 else 640)
    recordings = list(map(Recording.load, paths))
    videos.write_video(videos.pictures_of(recordings, int(width), seconds or longest), target)


COMMAND = Command(
    "Show a recording, or an episode of a run's folder, in the browser or as a video; "
    "play a .SC2Replay in the game.",
    {
        "out": Flag(str, "A .html, .gif or .mp4 to write, without opening it."),
        "width": Flag(int, "Pixels across each recording in a video; 640 by default."),
        "seconds": Flag(float, "The most that a video lasts; it skips steps to fit. A GIF has 48."),
    },
    _run,
    "FILE...",
)
