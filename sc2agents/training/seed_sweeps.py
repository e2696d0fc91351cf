"""One configuration under several seeds, one after another, in folders that `plot` groups."""

import statistics
from pathlib import Path
from typing import Any

from sc2agents.errors import UsageError, check_range
from sc2agents.spec.seeds import MAX_SEED
from sc2agents.training.audience import command_line
from sc2agents.training.resolving import new_config, resumed_config
from sc2agents.training.run_folder import RunFolder, default_name
from sc2agents.training.train import train

MAX_SEEDS = 100


def parse_seeds(typed: str) -> list[int]:
    try:
        seeds = [int(word) for word in typed.replace(",", " ").split()]
    except ValueError:
        seeds = []
    if not 0 < len(set(seeds)) == len(seeds) <= MAX_SEEDS:
        raise UsageError(
            f"seeds must be up to {MAX_SEEDS} different whole numbers, as in 0,1,2, not {typed!r}."
        )
    for seed in seeds:
        check_range("seed", seed, 0, MAX_SEED)
    return seeds


def train_seeds(
    seeds: str, run_dir: str | None = None, resume: bool = False, **options: Any
) -> None:
    """Resuming skips the seeds that are done, and starts those that have not begun."""
    chosen = parse_seeds(seeds)
    if "seed" in options:
        raise UsageError("Give either --seed or --seeds.")
    if resume and run_dir is None:
        raise UsageError("To resume, give --run_dir the folder that holds the seeds' folders.")
    parent = Path(run_dir or Path("runs", default_name(new_config(options)))).expanduser()
    folders = {seed: RunFolder(parent / f"seed-{seed}") for seed in chosen}
    begun = [folder for folder in folders.values() if folder.config.exists()]
    if resume and (
        not begun or (len(begun) < len(folders) and not options.keys() & {"map", "env"})
    ):
        raise UsageError(
            f"Not every seed has begun in {parent}. Repeat the whole first command, with --resume."
            if begun
            else f"{parent} holds no run of these seeds. Leave out --resume."
        )
    for folder in () if resume else folders.values():
        folder.check_unused()
    means = []
    for seed, folder in folders.items():
        if not (folder.evaluation.exists() and _is_done(folder, options)):
            train(run_dir=folder.path, resume=folder in begun, seed=seed, **options)
        means.append(folder.closing_evaluation())
    game, scores = means[0]["game"], [each["mean"] for each in means]
    print(
        f"Over {len(scores)} seeds ({game}): mean score {statistics.fmean(scores):.1f}, "
        f"from {min(scores):.1f} to {max(scores):.1f}."
    )
    print(f"  {command_line('plot', parent)}")


def _is_done(folder: RunFolder, options: dict[str, Any]) -> bool:
    latest = folder.load("latest")
    config = resumed_config(latest.config, options)
    return (
        config.progress(latest.counters.steps, latest.counters.seconds) == 1
        or config.stop_score is not None
    )
