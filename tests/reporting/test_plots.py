"""Learning curves: the statistics, the panels and the legend."""

import pytest

from sc2agents.cli.main import main
from sc2agents.errors import UsageError
from sc2agents.reporting.plots import draw_curves
from tests.reporting.folders import log_of, run, team_log


def line_and_band(axes):
    """The first method's points, and its band's edges as a set of points."""
    edges = axes.collections[0].get_paths()[0].vertices
    return axes.lines[0].get_xydata().tolist(), set(map(tuple, edges.tolist()))


def legend(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def caption(figure):
    return figure.texts[0].get_text().replace("\n", " ")


def test_a_team_is_drawn_by_the_median_and_quartiles_of_its_tests(tmp_path):
    # Of five values in order, the quartiles are the second and the fourth.
    for seed, tests in enumerate([(0, 0.1), (0.125, 0.5), (0.25, 0.75), (0.375, 0.875), (1, 1)]):
        rows = (100, 1, tests[0]), (150, 2, ""), (200, 3, tests[1])
        run(tmp_path / f"seed-{seed}", team_log(*rows), map="3m", seed=seed)
    figure = draw_curves([str(tmp_path)])
    (axes,) = figure.axes
    assert line_and_band(axes) == (
        [[100, 0.25], [200, 0.75]],
        {(100, 0.125), (100, 0.375), (200, 0.5), (200, 0.875)},
    )
    assert (axes.get_title(), axes.get_ylabel()) == ("3m (simulator, rules 1)", "test win rate")
    assert legend(figure) == ["a2c (5 seeds)"]
    assert caption(figure) == "Median over seeds, and quartiles. All runs: a2c, mlp, no teacher."
    (in_training,) = draw_curves([str(tmp_path)], y=" Learner_Win_Rate").axes
    assert set(in_training.lines[0].get_ydata()) == {0.5}


def test_against_minutes_seeds_are_interpolated_over_the_time_that_all_cover(tmp_path):
    run(tmp_path / "quick", team_log((1, 60, 0), (2, 180, 1)), seed=1)
    run(tmp_path / "slow", team_log((1, 120, 0), (2, 360, 1)), seed=2)
    # At minute 2 they stand at 0.5 and 0, and at minute 3 at 1 and 0.25.
    line, _ = line_and_band(draw_curves([str(tmp_path)], x="minutes").axes[0])
    assert line == [[2, 0.25], [3, 0.625]]


def test_the_means_band_is_its_interval_and_not_the_range(tmp_path):
    # The standard error of these eight is 10, and t is 2.365.
    for seed, score in enumerate([0] * 7 + [80]):
        run(tmp_path / f"seed-{seed}", log_of((10, score), (20, score)), seed=seed)
    (axes,) = draw_curves([str(tmp_path)], statistic="mean").axes
    line, band = line_and_band(axes)
    assert line == [[10, 10], [20, 10]]
    assert sorted({y for _, y in band}) == pytest.approx([10 - 23.65, 10 + 23.65], abs=1)
    assert [text.get_text() for text in axes.texts] == [
        "best SC2LE agent, real game: 26",
        "best known, real game: 28",
    ]


def test_each_map_has_a_panel_and_a_method_keeps_its_colour(tmp_path):
    log = team_log((1, 1, 0), (2, 2, 1))
    run(tmp_path / "a", log, map="3m", algorithm="qmix", lr=0.1)
    run(tmp_path / "b", log, map="3m", algorithm="mappo")
    run(tmp_path / "c", log, map="8m", algorithm="mappo", lr=0.2, win_reward=20.0)
    figure = draw_curves([str(tmp_path)])
    assert [[line.get_color() for line in axes.lines] for axes in figure.axes] == [
        ["C0", "C1"],
        ["C1"],
    ]
    assert legend(figure) == ["qmix (1 seed)", "mappo (1 seed)"]
    assert "On 8m: mappo learned from a shaped reward (win_reward=20)." in caption(figure)


def test_other_rules_get_other_panels_even_where_a_run_was_resumed_under_them(tmp_path, caplog):
    run(tmp_path / "a", log_of((1, 1), rules=3), rules=3)
    run(tmp_path / "b", log_of((1, 1), rules=4), rules=4, seed=1)
    run(tmp_path / "c", log_of((1, 1), rules=3) + "2,2,2,,,1,simulator,4\n", rules=4, seed=2)
    assert [axes.get_title() for axes in draw_curves([str(tmp_path)]).axes] == [
        f"MoveToBeacon (simulator, rules {rules})" for rules in ("3", "4", "3 then 4")
    ]
    assert "different games or rules" in caplog.text


def test_a_curve_that_cannot_be_drawn_is_named(tmp_path, caplog):
    run(tmp_path / "a", team_log((1, 1, 0.5)))
    run(tmp_path / "b", team_log((1, 1, "")), seed=1)
    draw_curves([str(tmp_path)])
    assert "the runs of a2c have no eval_win_rate in common" in caplog.text
    with pytest.raises(UsageError, match="has logged no eval_score"):
        draw_curves([str(tmp_path)], y="eval_score")


@pytest.mark.parametrize(
    ("name", "mark"), [("a.PDF", b"/FontFile2"), ("a.svg", b">$\\my{ (1 seed)<")]
)
def test_a_run_that_cannot_be_read_is_named_and_the_rest_stay_text(name, mark, tmp_path, capsys):
    run(tmp_path / "runs" / "seed-0")
    (run(tmp_path / "runs" / "seed-1") / "config.json").write_text("{}")
    assert main(["plot", f"$\\my{{={tmp_path}", "--out", str(tmp_path / name)]) == 0
    assert "seed-1/config.json is not as training wrote it" in capsys.readouterr().err
    assert mark in (tmp_path / name).read_bytes()
