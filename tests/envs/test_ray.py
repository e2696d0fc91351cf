"""Real Ray, kept to loopback. Each case has its own process, since Ray's settings are global."""

import re
import socket

import pytest

from sc2agents import UsageError, train
from tests.helpers import ROOT, run_alone


@pytest.mark.slow
def test_games_on_ray_play_as_local_ones_and_go_on_when_an_actor_dies():
    output = run_alone("tests.ray_games")
    assert "Starting another" in output
    assert "All is well" in output


def test_rays_private_api_is_used_only_in_compat():
    users = [
        path.name
        for path in (ROOT / "sc2agents").rglob("*.py")
        if re.search(r"\bray\._", path.read_text())
    ]
    assert users == ["ray_internals.py"]


@pytest.mark.slow
def test_a_cluster_of_two_nodes_trains_loses_one_and_leaves_nothing_behind(tmp_path):
    output = run_alone("tests.ray_cases", "two_nodes", tmp_path)
    assert "was lost, perhaps with its node" in output
    assert "All is well" in output


@pytest.mark.slow
def test_local_checks_its_nodes_and_runs_seeds_and_impala(tmp_path):
    assert "All is well" in run_alone("tests.ray_cases", "local", tmp_path)


@pytest.mark.slow
def test_shards_on_ray_give_the_result_of_one_process(tmp_path):
    assert "All is well" in run_alone("tests.ray_cases", "shards", tmp_path)


@pytest.mark.parametrize("typed", ["{}", "auto"])
def test_an_unreachable_cluster_is_named(typed, tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("RAY_ADDRESS", address)
        with pytest.raises(UsageError, match=f"No Ray cluster answers at {address}"):
            train(env="CartPole-v1", ray_address=typed.format(address), run_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()
