"""The commands: each is its flags, and a function that hands them to the library."""

import contextlib
import json as json_module
import sys
import webbrowser
from dataclasses import Field
from itertools import pairwise
from pathlib import Path
from typing import Any

from sc2agents.cli.flags import Command, Flag
from sc2agents.envs.sc2.installation import PACKS, game_folder, install_maps, prepare_backend
from sc2agents.envs.sc2.maps import RealMap, load_map
from sc2agents.errors import UsageError, check_range, choose
from sc2agents.evaluation.recordings import Recording
from sc2agents.files import output_path, typed_path, write_output
from sc2agents.reporting import plots, tables
from sc2agents.run.checkpoint import CHECKPOINTS, RunFolder
from sc2agents.run.config import ALIASES, ALL_OPTIONS, known_options
from sc2agents.run.evaluate import evaluate, record_run
from sc2agents.run.export import export
from sc2agents.run.seeds import train_seeds
from sc2agents.run.train import train
from sc2agents.shell import set_variable
from sc2agents.sim.server.install import install_sim
from sc2agents.spec.seeds import MAX_SEED
from sc2agents.viewing import videos
from sc2agents.viewing.client_replays import play_in_game
from sc2agents.viewing.viewer import page_of_files


def _flag_of(option: Field[Any]) -> Flag:
    choices, limits = option.metadata.get("choices"), option.metadata.get("limits")
    return Flag(
        type(limits[0] if limits else option.default),
        option.metadata.get("help", "") + (f" [{'|'.join(choices)}]" if choices else ""),
    )


def _own_flags(arguments: list[str]) -> dict[str, Flag]:
    """The fields that a user's own algorithm adds to its config."""
    words = [word for each in arguments for word in each.split("=", 1)]
    named = [value for flag, value in pairwise(words) if flag == "--algorithm"]
    known = known_options(named[-1] if named else None)
    return {name: _flag_of(known[name]) for name in known if name not in ALL_OPTIONS}


def _train(**options: Any) -> None:
    (train_seeds if "seeds" in options else train)(**options)


TRAIN = Command(
    "Train an agent (the default command). Flags override the presets.",
    {
        "run_dir": Flag(str, "The run's folder; by default a new one under runs/."),
        "resume": Flag(bool, "Continue the run in --run_dir."),
        "dry_run": Flag(bool, "Print each setting and where it came from, and train nothing."),
        "seeds": Flag(str, "Runs several seeds, as in 0,1,2, each into a folder of its own."),
        "preset": Flag(
            str,
            "Options over the task's own and under typed flags. "
            "[sc2le|pymarl|pymarl2|record|FILE.toml]",
        ),
    }
    | {name: _flag_of(option) for name, option in ALL_OPTIONS.items()}
    | {
        old: Flag(_flag_of(ALL_OPTIONS[new]).type, f"Another name for --{new}.")
        for old, new in ALIASES.items()
    },
    _train,
    more_flags=_own_flags,
)


_AS_IN_TRAINING = (
    "map", "backend", "resolution", "step_mul", "vary_rules", "replay_dir", "render", "race",
    "difficulty", "functions", "layers", "actions", "order_steps", "device",
)  # fmt: skip


def _eval(json: bool = False, **options: Any) -> None:
    with contextlib.redirect_stdout(sys.stderr if json else sys.stdout):  # An agent may print.
        scores = evaluate(**options)
    print(json_module.dumps(scores.as_dict()) if json else scores)


EVAL = Command(
    "Score a checkpoint, a script, random play or any PySC2 agent.",
    {
        "run_dir": Flag(str, "The run whose checkpoint plays, or one of its .npz files."),
        "checkpoint": Flag(str, "Which of them. [best|latest]"),
        "agent": Flag(
            str, "In place of --run_dir: random, scripted, pretrained, module.Class or FILE.onnx."
        ),
        "episodes": Flag(int, "Episodes to play; 100 by default, or 1 to record or render."),
        "seed": Flag(int, "Picks the episodes, which are never those of training; 0 by default."),
        "greedy": Flag(
            bool, "Take the most likely action instead of sampling, as a team always does."
        ),
        "save_replay": Flag(bool, "Record each episode; on the real game, as a .SC2Replay too."),
        "save_dataset": Flag(str, "An .npz file for the episodes' transitions, for offline RL."),
        "opponent": Flag(
            str,
            "On a melee map, the computer's race. Against a team: another run's folder, random, "
            "scripted or pretrained.",
        ),
        "json": Flag(bool, "Print one JSON object and nothing else."),
    }
    | {name: _flag_of(ALL_OPTIONS[name]) for name in _AS_IN_TRAINING},
    _eval,
)


_MOST_FILES = 16


def _watch(*files: str, out: str | None = None, **video: float) -> None:
    paths = list(map(typed_path, files))
    target = None if out is None else output_path(out, (".html", *videos.SUFFIXES))
    is_video = target is not None and target.suffix.lower() in videos.SUFFIXES
    if video and not is_video:
        raise UsageError(f"--{next(iter(video))} is for a video. Add --out NAME.gif or NAME.mp4.")
    if any(path.suffix.lower() == ".sc2replay" for path in paths):
        if len(paths) > 1 and not target:
            raise UsageError(f"The game plays one .SC2Replay at a time, not {len(paths)} files.")
        if target:
            raise UsageError(
                "Only the game shows a .SC2Replay. Use --out on the .sc2rec beside it."
            )
        return play_in_game(paths[0])
    paths = [record_run(path) if path.is_dir() else path for path in paths]
    if target and is_video:
        _write_video(paths, target, **video)
    else:
        page = page_of_files(paths)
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


WATCH = Command(
    "Show recordings, or an episode of a run's folder, in the browser or as a video; "
    "play a .SC2Replay in the game.",
    {
        "out": Flag(str, "A .html, .gif or .mp4 to write, without opening it."),
        "width": Flag(int, "Pixels across each recording in a video; 640 by default."),
        "seconds": Flag(float, "A video's greatest length; it skips steps to fit. For a GIF, 48."),
    },
    _watch,
    "FILE...",
)


_CONTROLS = (
    "Click or drag to select, and right-click to move, attack or mine. The window lists the "
    "orders' keys, and ? shows the others. F5 starts again, and F4 quits."
)


def _play(
    map: str = "CollectMineralShards",
    seed: int | None = None,
    speed: float = 1.0,
    episodes: int | None = None,
) -> None:
    from sc2agents.envs.sc2 import by_hand

    scenario = load_map(map)
    if isinstance(scenario, RealMap):
        raise UsageError(
            f"The simulator plays scenario files and the seven mini-games. For {scenario.name}, "
            "install the real game and run: python -m sc2agents.compat pysc2.bin.play --map NAME"
        )
    if scenario.team:
        raise UsageError(f"{scenario.name} is a team task. Watch one with `eval --render`.")
    seed = None if seed is None else check_range("seed", seed, 0, MAX_SEED)
    episodes = None if episodes is None else check_range("episodes", episodes, 1, 10**6)
    speed = check_range("speed", speed, 0.1, 100.0)
    by_hand.check_display()
    prepare_backend("sim")
    print(_CONTROLS, flush=True)
    for number, (result, score) in enumerate(by_hand.play(scenario, seed, speed, episodes), 1):
        print(f"Episode {number}: {result.lower()}, score {score} on the simulator.", flush=True)


PLAY = Command(
    "Play a mini-game or scenario yourself, on the simulator, with mouse and keyboard.",
    {
        "map": Flag(str, "A mini-game or scenario file; CollectMineralShards by default."),
        "seed": Flag(int, "Fixes the episodes; random by default."),
        "speed": Flag(float, "1, the default, is the real game's pace; 0.5 is half of it."),
        "episodes": Flag(int, "Stop after this many; by default, when the window is closed."),
    },
    _play,
)


_RUNS = "[LABEL=]RUN_DIR..."


def _plot(*folders: str, out: str = "plot.png", **choices: str) -> None:
    target = output_path(out, plots.SUFFIXES)
    plots.write_plot(plots.draw_curves(folders, **choices), target)
    print(f"Wrote {target}")


PLOT = Command(
    "Draw the learning curves of runs: a panel for each map, and a line for each method.",
    {
        "out": Flag(str, "A .png, .svg or .pdf; plot.png by default."),
        "x": Flag(str, f"What is along the bottom; steps by default. [{'|'.join(plots.X_AXES)}]"),
        "y": Flag(
            str,
            "What is drawn; by default a team's eval_win_rate, and otherwise learner_score. "
            f"[{'|'.join(plots.Y_AXES)}]",
        ),
        "statistic": Flag(
            str,
            "Over seeds: the median with quartiles, which is the default, or the mean with its "
            f"95% interval. [{'|'.join(plots.BANDS)}]",
        ),
    },
    _plot,
    _RUNS,
)


def _compare(*folders: str, out: str | None = None, **choices: str) -> None:
    target = None if out is None else output_path(out, tuple(tables.WRITERS))
    table = tables.compare(folders, **choices)
    if target:
        write_output(target, tables.WRITERS[target.suffix.lower()](table).encode())
    print(tables.as_markdown(table), end="")
    if target:
        print(f"\nWrote {target}")


COMPARE = Command(
    "Tabulate the closing evaluations of runs by map and method, with intervals over seeds.",
    {
        "out": Flag(str, "A .md, .csv or .tex to write. The table is printed in any case."),
        "metric": Flag(
            str, f"By default a team's win rate, and else the score. [{'|'.join(tables.METRICS)}]"
        ),
        "statistic": Flag(str, f"Over seeds; mean by default. [{'|'.join(tables.STATISTICS)}]"),
    },
    _compare,
    _RUNS,
)


def _export(checkpoint: str = "", to: str = "", run_dir: str = "", **options: Any) -> None:
    if run_dir:  # As `eval` names a checkpoint.
        which = choose("checkpoint", checkpoint or "best", CHECKPOINTS)
        checkpoint = run_dir if which == "best" else str(RunFolder(run_dir).latest)
    if not (checkpoint.strip() and to.strip()):
        raise UsageError("Say what to export: sc2agents export --checkpoint RUN_DIR --to FILE.onnx")
    print(export(checkpoint, to, **options))


EXPORT = Command(
    "Write a checkpoint's greedy policy as an ONNX file, and check it in ONNX Runtime.",
    {
        "checkpoint": Flag(
            str,
            "A run's folder, an .npz file, or pretrained. With --run_dir: best or latest.",
        ),
        "to": Flag(str, "The .onnx file to write."),
        "run_dir": Flag(str, "Another way to name the run, as for eval."),
        "map": Flag(str, "With pretrained: whose map."),
        "num_envs": Flag(int, "The size of the batch that the file takes; 1 by default."),
    },
    _export,
)


def _install_maps(source: str = "", to: str = "", pack: str = "") -> None:
    folder = typed_path(to) if to.strip() else game_folder()
    if folder is None:
        raise UsageError("StarCraft II was not found. Set SC2PATH, or give its folder as --to.")
    if pack or not source.strip():
        pack = choose("pack", pack or "mini_games", PACKS)
    written = install_maps(source.strip() or PACKS[pack], folder, pack)
    print(f"Put {len(written)} maps into {written[0].parent}.")


INSTALL_MAPS = Command(
    "Put DeepMind's mini-games, or SMAC's maps, into the real game's Maps folder.",
    {
        "pack": Flag(
            str, "The maps to download and check; mini_games by default. [mini_games|smac|smacv2]"
        ),
        "source": Flag(str, "The path or URL of a zip to use in place of the download."),
        "to": Flag(str, "The game's folder; by default the one that PySC2 finds."),
    },
    _install_maps,
)


def _install_sim(to: str = "") -> None:
    if not to.strip():
        raise UsageError("Name the folder to write: install_sim --to DIR.")
    folder = install_sim(to)
    prepare_backend("sim")
    print("PySC2 will launch the simulator as its game after:")
    print(f"  {set_variable('SC2PATH', folder)}")


INSTALL_SIM = Command(
    "Write a folder that PySC2 accepts as SC2PATH, with the simulator as its game.",
    {"to": Flag(str, "A new or empty folder.")},
    _install_sim,
)
