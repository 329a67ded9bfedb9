import base64
import json
import shlex
import zlib

import numpy as np
import pytest

import labelshift as ls
from labelshift.experiment.races.race import Race
from labelshift.experiment.streams.trajectory import parse_trajectory
from labelshift.ui import links, recipes
from labelshift.ui.experiment import Experiment

DRAWING = {
    "times": [0, 0.3, 0.7],
    "priors": [[0.8, 0.1, 0.1], [0.1, 0.123456, 0.776544], [0, 1, 0]],
    "interpolation": ["linear", "step", "linear"],
    "repeat": 3,
}
NAMED = Experiment("gaussian-mixture/exact").changed(
    shift="bernoulli",
    learners=("window:100", "ogd", "gaptron-bandit"),
    n_rounds=500,
    seed=7,
    n_seeds=2,
    batch_size=2,
    classes=(2, 0),
    calibration="bcts",
    stream_from="validation",
    ogd_step_scale=3.0,
    gaptron_step_scale=0.1,
)
DRAWN = NAMED.changed(shift=parse_trajectory(DRAWING))

# A link of format 1, with the errors that it gave. It must open the same in every release.
RELEASED = (
    "1.eNpVkE2OwyAMhe_iNe2Qv2bEVaIoIsFNLSUQAWmrVr37GCazmIUBfzybZ94w7tYsCApmvYdA2p5Wesbd4xc-9RRB"
    "QLjRNYJ6wx19IGdBFQIirRhAdfIshTxXHG0vYPPkfMLMv5kVKXrRHaeyqptLkraXpq4zl6LIHWTP5WQj-s0tOuZnOl"
    "jIovbJQ8SNtyNnqccNNbuqPkyZWczvwoOscQ9VSMlyNxteZ71F7-xp1NZQTMV28I7H5oJGSm6OaEC1iacj41LAqON0"
    "GwK9MKfTokPIE5dCcotJLzT6wyiMUwzZpUe9DlfvVoZ3lphfRbYypCGGwJXcsuKp_5z9u-Bv-vwAZciANw"
)
RELEASED_ERRORS = [0.2145, 0.171, 0.229]


def errors(experiment):
    race = Race(ls.load_bundle(experiment.bundle_id), experiment.settings)
    list(race.run())
    return [result.final("error") for result in race.results().learners]


def forged(**changes):
    packed = links.encode(NAMED).partition(".")[2]
    content = json.loads(zlib.decompress(base64.urlsafe_b64decode(packed + "==")))
    data = zlib.compress(json.dumps(content | changes).encode())
    return "1." + base64.urlsafe_b64encode(data).decode()


@pytest.mark.parametrize("experiment", [Experiment(), NAMED, DRAWN])
def test_a_link_restores_everything(experiment):
    assert links.decode(links.encode(experiment)) == experiment


def test_a_released_link_keeps_its_meaning_and_its_numbers():
    assert links.decode(RELEASED) == DRAWN
    assert errors(links.decode(RELEASED)) == pytest.approx(RELEASED_ERRORS, abs=1e-9)


def test_any_damage_is_noticed_or_harmless():
    token = links.encode(DRAWN)
    damaged = [token[:length] for length in range(len(token))]
    damaged += [
        f"{token[:i]}{letter}{token[i + 1 :]}" for i in range(len(token)) for letter in "Aé"
    ]
    n_refused = 0
    for attempt in damaged:
        try:
            assert links.decode(attempt) == DRAWN
        except ls.InputError:
            n_refused += 1
    assert n_refused > 0.95 * len(damaged)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"n_rounds": 5_000_000}, "number of rounds"),
        ({"n_rounds": 1_000_000, "batch_size": 100}, "batch size"),
        ({"n_seeds": 11}, "number of seeds"),
        ({"learners": ["ogd", "ogd"]}, "list of learners"),
        ({"learners": [f"window:{w}" for w in range(1, 50)]}, "list of learners"),
        ({"ogd_step_scale": 5_000}, "step size"),
        ({"shift": "pyproject.toml"}, "shift"),
        (
            {"shift": {"times": np.linspace(0, 1, 3_000).tolist(), "priors": [[1, 0, 0]] * 3_000}},
            "keyframes",
        ),
        ({"bundle": "assets/bundles/letter/logistic.npz"}, "does not have"),
        ({"learners": [1]}, "damaged"),
        ({"classes": [[], []]}, "damaged"),
        ({"padding": " " * 10_000_000}, "damaged"),
    ],
)
def test_a_link_cannot_go_beyond_the_controls(changes, message):
    with pytest.raises(ls.InputError, match=message):
        links.decode(forged(**changes))


def test_a_link_from_a_later_release_says_so():
    with pytest.raises(ls.InputError, match="Upgrade"):
        links.decode("2.abc")


@pytest.mark.parametrize("experiment", [NAMED, DRAWN])
def test_the_python_and_the_command_reproduce_the_page(experiment, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / recipes.TRAJECTORY_FILE).write_text(json.dumps(DRAWN.settings.shift.document()))
    command = recipes.command_line(experiment, ls.load_bundle(experiment.bundle_id).class_names)
    report = json.loads(cli(*shlex.split(command)[1:], "--json")[1])
    program = {}
    exec(recipes.python_code(experiment), program)
    expected = errors(experiment)
    assert [figures["error"] for figures in report["learners"].values()] == expected
    assert program["result"].summary().error.tolist() == expected
