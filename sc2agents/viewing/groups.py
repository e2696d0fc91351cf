"""Groups the runs that differ only in their seed, and names each group by what sets it apart."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sc2agents.viewing.curves import Curve

Options = dict[str, Any]

# Each of these brings other options with it, as presets do.
_CAUSES = ("preset", "algorithm", "network", "actions", "backend", "teacher", "init_from")
_ALWAYS_SAID = ("algorithm", "network", "teacher", "init_from")
_NOT_OF_LEARNING = (
    "seed", "log", "device", "episodes", "eval_every", "eval_episodes", "vec_env", "render",
    "save_every", "save_replay", "replay_every", "replay_dir", "game_timeout", "ray_address",
    "run_dir", "resume", "eager",
)  # fmt: skip
_MOST_NAMED = 3  # Besides the causes, unless more are needed to tell two groups apart.
_LONGEST_VALUE = 32


class Group(NamedTuple):
    label: str
    curves: list[Curve]


def grouped(curves: Sequence[Curve]) -> list[Group]:
    """Other options are compared only between runs with the same causes. Elsewhere they follow."""
    causes = _differing(curves, _CAUSES)
    groups = []
    for family in _split(curves, causes):
        names = dict.fromkeys(name for curve in family for name in curve.options)
        others = _differing(family, (name for name in names if name not in _NOT_OF_LEARNING))
        named = _enough_of(others, family)
        for members in _split(family, others):
            words = _in_words(members[0].options, [*causes, *named])
            words += [f"and {len(others) - len(named)} more"] * (named != others)
            seeds = {curve.options.get("seed") for curve in members}
            count = f"{len(members)} {'seed' if len(seeds) == len(members) else 'run'}"
            count += "s" * (len(members) > 1)
            groups.append(Group(f"{', '.join(words)} ({count})" if words else count, members))
    return groups


def in_common(curves: Sequence[Curve]) -> str:
    """What learned, and what taught it, as far as the groups' labels leave that out."""
    shared = [name for name in _ALWAYS_SAID if not _differing(curves, [name])]
    words = _in_words(curves[0].options, shared)
    words += ["imitation alone"] * all(curve.options.get("rl_weight") == 0 for curve in curves)
    return ", ".join(words)


def _differing(curves: Sequence[Curve], names: Iterable[str]) -> list[str]:
    """A run that lacks an option, as an older one may, does not differ by that alone."""
    return [
        name
        for name in names
        if len({curve.options[name] for curve in curves if name in curve.options}) > 1
    ]


def _split(curves: Sequence[Curve], names: Sequence[str]) -> list[list[Curve]]:
    parts: dict[tuple[Any, ...], list[Curve]] = {}
    for curve in curves:
        parts.setdefault(tuple(map(curve.options.get, names)), []).append(curve)
    return list(parts.values())


def _enough_of(names: list[str], curves: Sequence[Curve]) -> list[str]:
    named = names[:_MOST_NAMED]
    for name in names[_MOST_NAMED:]:
        if len(_split(curves, [*named, name])) > len(_split(curves, named)):
            named.append(name)
    return named


def _in_words(options: Options, names: Iterable[str]) -> list[str]:
    return [words for name in names if name in options and (words := _phrase(name, options[name]))]


def _phrase(name: str, value: Any) -> str:
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    if len(text) > _LONGEST_VALUE:
        text = "…" + text[-_LONGEST_VALUE:]
    if name == "teacher":
        return {"none": "no teacher", "script": "taught by the script"}.get(
            text, f"taught by {text}"
        )
    if name in ("algorithm", "network"):
        return text
    if name in _CAUSES and not value:
        return ""
    return f"fine-tuned from {text}" if name == "init_from" else f"{name}={text}"
