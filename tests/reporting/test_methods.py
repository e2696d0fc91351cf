"""Which runs are pooled, and what each method is called."""

import pytest

from sc2agents.errors import UsageError
from sc2agents.reporting.runs import read_runs, study_of
from tests.reporting.folders import run


def study(*typed):
    return study_of(read_runs(list(map(str, typed)), lambda each: (each, None)))


def counts(found):
    return [{method: len(runs) for method, runs in each.items()} for each in found.runs.values()]


@pytest.mark.parametrize(
    ("runs", "in_common", "methods"),
    [
        (
            [{}, {"seed": 1, "device": "cpu"}, {"lr": 3e-4}],
            "a2c, mlp, no teacher",
            {"a2c, lr=0.001": 2, "a2c, lr=0.0003": 1},
        ),
        (  # What follows from the algorithm goes unsaid.
            [{"nsteps": 8}, *({"algorithm": "ppo", "nsteps": 16, "epochs": n} for n in (1, 4))],
            "mlp, no teacher",
            {"a2c": 1, "ppo, epochs=1": 1, "ppo, epochs=4": 1},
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
            {"taught by the script": 2, "taught by my.Bot": 1, "no teacher": 2},
        ),
        (  # An older run lacks an option, and learned as its default says.
            [{}, {"ent_floor": 0.0, "seed": 1}, {"ent_floor": 1.5}],
            "a2c, mlp, no teacher",
            {"a2c, ent_floor=0": 2, "a2c, ent_floor=1.5": 1},
        ),
        (
            [{"preset": ""}, {"preset": "sc2le", "lr": 0.1}],
            "a2c, mlp, no teacher",
            {"a2c": 1, "preset=sc2le": 1},
        ),
        (
            [dict(zip("abcde", row, strict=True)) for row in ("00000", "11110", "11111")],
            "a2c, mlp, no teacher",
            {f"a2c, a={n}, b={n}, c={n}, e={e}, and 1 more": 1 for n, e in ("00", "10", "11")},
        ),
    ],
)
def test_a_method_is_named_by_what_differs(runs, in_common, methods, tmp_path):
    for number, options in enumerate(runs):
        run(tmp_path / str(number), **options)
    found = study(tmp_path)
    assert (found.in_common, counts(found)) == (in_common, [methods])


def test_a_label_never_pools_different_rewards_or_algorithms(tmp_path):
    folder = tmp_path / "lr=0.1"
    run(folder / "a", win_reward=0.0)
    run(folder / "b", win_reward=20.0, seed=1)
    run(tmp_path / "c", algorithm="ppo")
    run(tmp_path / "d", algorithm="acktr")
    found = study(f" Ours,  k=2 ={folder}", *(f"Rest={tmp_path / name}" for name in "cd"))
    assert found.methods == [
        "Ours, k=2, win_reward=0",
        "Ours, k=2, win_reward=20",
        "Rest, ppo",
        "Rest, acktr",
    ]
    assert study(folder).methods == ["a2c, win_reward=0", "a2c, win_reward=20"]
    with pytest.raises(UsageError, match="labelled both A and B"):
        study(f"A={tmp_path}", f"B={folder}")
    with pytest.raises(UsageError, match="Cannot find 'A=nowhere'"):
        study("A=nowhere")


def test_a_scenario_file_is_known_by_its_text_and_not_its_folder(tmp_path):
    run(tmp_path / "a", map="/one/duel.toml", text="victory = 1")
    run(tmp_path / "b", map="C:\\two\\duel.toml", text="victory  =  1\r\n", seed=1)
    run(tmp_path / "c", map="/one/duel.toml", text="victory = 9", seed=2)
    found = study(tmp_path)
    assert counts(found) == [{"a2c": 2}, {"a2c": 1}]
    assert len({found.name_of(played) for played in found.runs}) == 2


def test_unlike_conditions_and_repeated_seeds_are_noted(tmp_path):
    run(tmp_path / "a", step_mul=8)
    run(tmp_path / "a copy", step_mul=8)
    run(tmp_path / "b", algorithm="ppo", step_mul=4)
    assert study(tmp_path).notes()[1:] == [
        "On MoveToBeacon: a2c had step_mul=8.",
        "On MoveToBeacon: a2c has several runs of one seed.",
        "On MoveToBeacon: ppo had step_mul=4.",
    ]
