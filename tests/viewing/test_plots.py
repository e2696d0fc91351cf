"""Learning curves: reading logs as people leave them, the interval, and the legend."""

import json

import numpy as np
import pytest

from sc2agents.cli.main import main
from sc2agents.errors import UsageError
from sc2agents.viewing.curves import read_curves
from sc2agents.viewing.plots import draw_curves, grouped, in_common

HEADER = "steps,seconds,learner_score,script_score,eval_score,entropy,game,rules_version\n"
LOG = HEADER + "100,1.5,,,,2.5,simulator,1\n2000,12.125,3.25,20,4,1.5,simulator,1\n"
FIGURES = [[100, 1.5, np.nan, np.nan, np.nan, np.nan], [2000, 12.125, 3.25, 20, 4, np.nan]]
USUAL = {"map": "MoveToBeacon", "algorithm": "a2c", "network": "mlp", "lr": 0.001, "seed": 0}


def run(folder, log=LOG, **options):
    folder.mkdir(parents=True, exist_ok=True)
    config = {"format": 1, "game": "simulator", "options": USUAL | options}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "progress.csv").write_bytes(log if isinstance(log, bytes) else log.encode())
    return folder


def figures(folder):
    (curve,) = read_curves([str(folder)])
    return np.transpose(list(curve.columns.values()))


def log_of(*rows):
    return HEADER + "".join(f"{step},{step / 10},{score},,,1,simulator,1\n" for step, score in rows)


SAVED = {
    "as written": LOG,
    "BOM and CRLF": "\ufeff" + LOG.replace("\n", "\r\n"),
    "semicolons": LOG.replace(",", ";"),
    "decimal commas": LOG.replace(",", ";").replace(".", ","),
    "tabs": LOG.replace(",", "\t"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in LOG.split()),
    "a title and empty rows": "sep=,\nMy steps\n\n" + LOG.replace("\n", "\n,,,,,,,\n\n"),
    "another header": LOG.replace("learner_score", " Learner Score "),
    "sorted": HEADER + "\n".join(LOG.split()[:0:-1]),
    "NULs": LOG + "\0" * 200_000,
    "cut in a figure": LOG + "3000,20.5,7.5,20,1",
    "cut, then NULs": LOG + "30" + "\0" * 9,
    "cut after the figures": LOG[:-9],
}


@pytest.mark.parametrize("way", SAVED)
def test_a_log_reads_the_same_however_it_was_saved(way, tmp_path, caplog):
    np.testing.assert_equal(figures(run(tmp_path, SAVED[way])), FIGURES)
    assert not caplog.text


REFUSED = {
    "is empty": "\0" * 50,
    "no rows of numbers": HEADER,
    "save it as CSV in UTF-8": LOG.encode("utf-16"),
    "line 3: learner_score is 'good'": LOG.replace("3.25", "good"),
    "line 3: steps is '2.000'": LOG.replace("2000", "2.000"),
    "line 2: seconds is '1.5'": LOG.replace(",", ";").replace("3.25", "3,25"),
    "line 2, has more cells": LOG.replace(".", ","),
    "line 2: steps has no number": LOG.replace("100", ""),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_log_that_cannot_be_read_has_its_cause_named(message, tmp_path):
    with pytest.raises(UsageError, match=message):
        figures(run(tmp_path, REFUSED[message]))


def test_logs_that_were_set_aside_come_first_and_give_way_to_steps_played_again(tmp_path, caplog):
    run(tmp_path, log_of((40, 4), (50, 5)))
    for number, log in {
        1: log_of((10, 1), (20, -1)).replace(",", ";"),
        2: log_of((20, 2), (30, -1)),
        3: "",
        10: log_of((30, 3), (45, -1)),
        "copy": log_of((1, -1)),
    }.items():
        (tmp_path / f"progress-{number}.csv").write_text(log)
    assert figures(tmp_path)[:, [0, 2]].tolist() == [[10 * n, n] for n in range(1, 6)]
    (warning,) = caplog.text.splitlines()
    assert "progress-3.csv is empty" in warning


def test_a_run_that_cannot_be_read_is_named_and_the_others_are_plotted(tmp_path, capsys):
    run(tmp_path / "$\\my{ runs" / "seed-0", init_from="$\\my{")
    (run(tmp_path / "$\\my{ runs" / "seed-1") / "config.json").write_text("{}")
    assert main(["plot", str(tmp_path), "--out", str(tmp_path / "plot.png")]) == 0
    assert "seed-1/config.json is not as training wrote it" in capsys.readouterr().err
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_band_is_the_bootstrap_interval_of_the_mean_and_not_the_range(tmp_path):
    # A resample of these eight holds the 80 three times or more in 6.7% of cases, four in 1.1%.
    for seed, score in enumerate([0] * 7 + [80]):
        run(tmp_path / f"seed-{seed}", log_of((10, score), (20, score)), seed=seed)
    (part,) = draw_curves(read_curves([str(tmp_path)])).subfigs
    by_steps = part.axes[0]
    assert set(by_steps.lines[0].get_ydata()) == {10}
    assert set(by_steps.collections[0].get_paths()[0].vertices[:, 1]) == {0, 30}
    assert part.get_suptitle() == "MoveToBeacon: a2c, mlp, no teacher"
    assert [text.get_text() for text in part.legends[0].texts] == [
        "8 seeds",
        "95% bootstrap interval of the mean",
    ]
    assert by_steps.get_ylabel() == "score (simulator)"
    assert [text.get_text() for text in by_steps.texts] == [
        "best SC2LE agent, real game: 26",
        "best known, real game: 28",
    ]


@pytest.mark.parametrize(
    ("runs", "title", "labels"),
    [
        (
            [{}, {"seed": 1, "device": "cpu"}, {"lr": 3e-4}],
            "a2c, mlp, no teacher",
            ["lr=0.001 (2 seeds)", "lr=0.0003 (1 seed)"],
        ),
        (  # What follows from the algorithm goes unsaid.
            [{"nsteps": 8}, *({"algorithm": "ppo", "nsteps": 16, "epochs": n} for n in (1, 4))],
            "mlp, no teacher",
            ["a2c (1 seed)", "ppo, epochs=1 (1 seed)", "ppo, epochs=4 (1 seed)"],
        ),
        (  # Runs that store no teacher, beside those that do.
            [
                {"imitation_weight": 5.0},
                {"imitation_weight": 5.0, "teacher": "script", "newer": [1], "seed": 1},
                {"imitation_weight": 5.0, "script": "my.Bot"},
                {"imitation_weight": 0.0, "lr": 0.5},
                {"imitation_weight": 0.0, "lr": 0.5, "teacher": "none"},
            ],
            "a2c, mlp",
            ["taught by the script (2 seeds)", "taught by my.Bot (1 seed)", "no teacher (2 runs)"],
        ),
        (
            [{"preset": ""}, {"preset": "sc2le", "lr": 0.1}],
            "a2c, mlp, no teacher",
            ["1 seed", "preset=sc2le (1 seed)"],
        ),
        (
            [dict(zip("abcde", row, strict=True)) for row in ("00000", "11110", "11111")],
            "a2c, mlp, no teacher",
            [f"a={n}, b={n}, c={n}, e={e}, and 1 more (1 seed)" for n, e in ("00", "10", "11")],
        ),
    ],
)
def test_the_legend_names_what_differs(runs, title, labels, tmp_path):
    for number, options in enumerate(runs):
        run(tmp_path / str(number), **options)
    curves = read_curves([str(tmp_path)])
    assert (in_common(curves), [group.label for group in grouped(curves)]) == (title, labels)
