"""Reading logs as people leave them."""

import numpy as np
import pytest

from sc2agents.errors import UsageError
from sc2agents.reporting.curves import read_progress
from tests.reporting.folders import HEADER, LOG, log_of, run

FIGURES = [[100, 1.5, np.nan, np.nan, np.nan], [2000, 12.125, 3.25, 20, 4]]


def figures(folder):
    return np.transpose(list(read_progress(folder).values()))[:, :5]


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
