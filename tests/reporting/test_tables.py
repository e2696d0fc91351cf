"""The `compare` command."""

import pytest

from sc2agents.cli.main import main
from sc2agents.errors import UsageError
from sc2agents.reporting.tables import as_csv, as_latex, as_markdown, compare
from tests.helpers import read_csv
from tests.reporting.folders import run, seeds


def cells(markdown):
    rows = [line.strip("|").split(" | ") for line in markdown.splitlines() if line[:1] == "|"]
    return [[cell.strip() for cell in row] for row in rows[:1] + rows[2:]]


def test_a_table_of_win_rates_by_hand(tmp_path, capsys):
    # Two seeds leave a win rate wide open, since t is 12.7.
    seeds(tmp_path / "a", [0.2, 0.4], map="3m", algorithm="qmix", timesteps=1)
    seeds(tmp_path / "b", [0.5, 1.0], map="2s_vs_1sc", algorithm="qmix", win_reward=20.0)
    seeds(tmp_path / "c", [0.9], map="3m", algorithm="mappo", timesteps=2)
    assert main(["compare", str(tmp_path), "--out", str(tmp_path / "table.CSV")]) == 0
    printed, about = capsys.readouterr().out, ["simulator, rules 1", "win rate (%)"]
    # The IQM is of the middle two of 20, 40, 50 and 100.
    assert cells(printed) == [
        ["Map", "Game", "Metric", "qmix", "mappo"],
        ["3m", *about, "30.0 [0.0, 100.0] (2)", "90.0 (1)"],
        ["2s_vs_1sc", *about, "75.0 [0.0, 100.0] (2)", "-"],
        ["IQM of 2 maps", *about, "45.0 [0.0, 100.0] (4)", "-"],
    ]
    assert "On 2s_vs_1sc: qmix learned from a shaped reward (win_reward=20)." in printed
    assert "different lengths on 3m." in printed
    rows = read_csv(tmp_path / "table.CSV")
    assert [(row["value"], row["low"], row["high"]) for row in rows[:2]] == [
        ("0.3", "0", "1"),
        ("0.9", "", ""),
    ]
    assert [row["game"] for row in rows] == ["simulator"] * 4
    assert "different lengths" in rows[0]["notes"]
    assert "win_reward=20" in rows[2]["notes"]


def test_the_statistic_and_the_metric_can_be_chosen(tmp_path):
    folder = seeds(tmp_path, [0, 0.1, 0.2, 0.6, 1], map="3m")
    values = [
        compare([folder], **choice).maps[0].cells["a2c"].value
        for choice in ({}, {"statistic": "Median"}, {"statistic": "iqm"}, {"metric": "score"})
    ]
    assert values == pytest.approx([0.38, 0.2, 0.3, 10])


def test_scores_are_scaled_before_they_are_pooled(tmp_path):
    seeds(tmp_path / "a", [7, 14], "mean")  # A quarter and a half of the best known, 28.
    seeds(tmp_path / "b", [-300, -100], "mean", env="Pendulum-v1")  # 0 and 1.
    (across,) = compare([str(tmp_path)]).across_maps
    assert (across.metric, across.cells["a2c"].value) == ("scaled_score", 0.375)


def test_different_rules_are_never_pooled(tmp_path, caplog):
    seeds(tmp_path / "a", [0.2], map="3m", rules=3)
    seeds(tmp_path / "b", [0.4], map="3m", rules=4)
    seeds(tmp_path / "c", [0.6], map="8m", rules=4)
    assert [row[:2] + row[3:] for row in cells(as_markdown(compare([str(tmp_path)])))[1:]] == [
        ["3m", "simulator, rules 3", "20.0 (1)"],
        ["3m", "simulator, rules 4", "40.0 (1)"],
        ["8m", "simulator, rules 4", "60.0 (1)"],
        ["IQM of 2 maps", "simulator, rules 4", "50.0 (2)"],
    ]
    assert "not pooled" in caplog.text


def test_a_label_stays_text_in_every_format(tmp_path):
    table = compare([f"+a|b_ *&%\\x={seeds(tmp_path, [0.5], map='2s_vs_1sc')}"])
    assert r"| +a\|b\_ \*\&%\\x |" in as_markdown(table)
    assert ",'+a|b_ *&%\\x," in as_csv(table)
    assert as_latex(table).splitlines()[3:9] == [
        r"\begin{tabular}{lllr}",
        r"\toprule",
        r"Map & Game & Metric & +a\textbar{}b\_ *\&\%\textbackslash{}x \\",
        r"\midrule",
        r"2s\_vs\_1sc & simulator, rules 1 & win rate (\%) & 50.0 (1) \\",
        r"\bottomrule",
    ]


def test_a_run_without_a_result_is_named_and_left_out(tmp_path, caplog):
    unfinished = run(tmp_path / "unfinished")
    run(tmp_path / "damaged", result={"mean": float("nan")})
    finished = run(tmp_path / "finished", result={"mean": 3})
    assert compare([str(tmp_path)]).maps[0].cells["a2c"].runs == 1
    assert "not a finite number" in caplog.text
    with pytest.raises(UsageError, match="no closing evaluation yet"):
        compare([str(unfinished)])
    with pytest.raises(UsageError, match="has no win_rate"):
        compare([str(finished)], metric="win_rate")
