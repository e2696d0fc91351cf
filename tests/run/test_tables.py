"""CSV logs as people, spreadsheets and crashes leave them."""

from pathlib import Path

import pytest

from sc2agents.run.logs import Table

CLEAN = "steps,score\n1,5\n2,6\n3,7\n"


def continued(path, content):
    """From a checkpoint at step 2."""
    path.write_bytes(content)
    table = Table(path, ["steps", "score"])
    table.keep_up_to("steps", 2)
    table.rows.append({"steps": 3, "score": 9})
    table.flush()
    return path.read_text()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        CLEAN.encode() + b"\0" * 99,
        CLEAN.encode() + b"4",
    ],
)
def test_a_log_goes_on_from_the_checkpoint(content, tmp_path):
    assert continued(tmp_path / "log.csv", content) == "steps,score\n1,5\n2,6\n3,9\n"
    assert len(list(tmp_path.iterdir())) == 1


def test_an_emptied_log_gets_its_header_back(tmp_path):
    assert continued(tmp_path / "log.csv", b"") == "steps,score\n3,9\n"


@pytest.mark.parametrize(
    "content", [CLEAN.replace(",", ";").encode(), CLEAN.encode("utf-16"), b"steps,score\nx,1\n"]
)
def test_a_log_that_cannot_go_on_is_kept_beside_the_new_one(content, tmp_path, caplog):
    assert continued(tmp_path / "log.csv", content) == "steps,score\n3,9\n"
    assert (tmp_path / "log-1.csv").read_bytes() == content
    assert "log-1.csv" in caplog.text


def test_a_new_metric_gets_a_column(tmp_path):
    table = Table(tmp_path / "log.csv", ["steps"])
    for row in ({"steps": 1}, {"steps": 2, "mine": 0.5}):
        table.rows.append(row)
        table.flush()
    assert (tmp_path / "log.csv").read_text() == "steps,mine\n1,\n2,0.5\n"


def test_rows_wait_while_a_spreadsheet_holds_the_file(tmp_path, monkeypatch, caplog):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    table = Table(tmp_path / "log.csv", ["steps"])
    table.flush()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refuse)
        for steps in (1, 2):
            table.rows.append({"steps": steps})
            table.flush()
    table.flush()
    assert (tmp_path / "log.csv").read_text() == "steps\n1\n2\n"
    assert caplog.text.count("Cannot write") == 1
