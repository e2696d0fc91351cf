from sc2agents.run.seeds import _summarize
from tests.helpers import read_csv


def test_a_teams_summary_has_its_win_rates_beside_its_returns(tmp_path, capsys):
    run = {"map": "3m", "game": "simulator", "learned_from_script": False, "communicates": True}
    _summarize(
        {1: run | {"mean": 10, "win_rate": 0.25}, 2: run | {"mean": 20, "win_rate": 0.75}}, tmp_path
    )
    rows = {row["statistic"]: row for row in read_csv(tmp_path / "summary.csv")}
    assert [rows["mean"][key] for key in ("score", "low", "high")] == ["15.00", "10.00", "20.00"]
    assert (rows["seed 2 win rate"]["score"], rows["mean win rate"]["score"]) == ("0.75", "0.50")
    assert "with communication" in capsys.readouterr().out
