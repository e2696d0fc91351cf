import pytest

from sc2agents.reporting.summary import summarize_seeds
from tests.helpers import read_csv


def test_a_teams_summary_has_its_win_rates_beside_its_returns(tmp_path, capsys):
    run = {"map": "3m", "game": "simulator", "learned_from_script": False, "communicates": True}
    summarize_seeds(
        {1: run | {"mean": 10, "win_rate": 0.25}, 2: run | {"mean": 20, "win_rate": 0.75}}, tmp_path
    )
    rows = {row["statistic"]: row for row in read_csv(tmp_path / "summary.csv")}
    mean, low, high = (float(rows["mean"][key]) for key in ("score", "low", "high"))
    assert [mean, low, high] == pytest.approx([15, 15 - 12.7 * 5, 15 + 12.7 * 5], abs=2)
    wins = rows["mean win rate"]
    assert (wins["score"], wins["low"], wins["high"]) == ("0.5000", "0.0000", "1.0000")
    assert rows["seed 2 win rate"]["score"] == "0.7500"
    assert "with communication" in capsys.readouterr().out


def test_seeds_that_were_scored_under_different_rules_are_not_pooled(tmp_path, caplog):
    run = {"map": "3m", "game": "simulator", "learned_from_script": False, "mean": 10}
    summarize_seeds({1: run | {"rules_version": 3}, 2: run | {"rules_version": 4}}, tmp_path)
    rows = [(row["statistic"], row["rules_version"]) for row in read_csv(tmp_path / "summary.csv")]
    assert rows == [("seed 1", "3"), ("seed 2", "4")]
    assert "not pooled" in caplog.text
