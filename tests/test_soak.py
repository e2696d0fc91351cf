import sys

import pytest

from benchmarks import soak


@pytest.mark.slow
@pytest.mark.parametrize("victim", soak.VICTIMS)
def test_a_run_outlives_kills_and_stalls_and_its_own_sigkill_with_no_orphan(victim, tmp_path):
    program = [sys.executable, "-m", "tests.without_xla"]
    lives = list(soak.live(victim, 2, 1, tmp_path, seed=0, program=program))
    assert [len(suffered) for suffered in lives] == [2, 2]
    assert (tmp_path / "output.txt").read_text().count("Starting another") >= 2
