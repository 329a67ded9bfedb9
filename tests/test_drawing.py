import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import labelshift as ls
from labelshift.experiment.streams.shifts import named_schedule
from labelshift.experiment.streams.trajectory import parse_trajectory
from labelshift.ui.race.drawing import as_trajectory
from labelshift.ui.race.edits import Inbox
from labelshift.ui.race.keyframes import as_table, from_table
from labelshift.ui.session.history import History
from labelshift.ui.session.session import Session
from labelshift.ui.settings.race import SHIFTS, RaceSettings, check_keyframes

BEFORE = parse_trajectory({"times": [0, 1], "priors": [[0.4, 0.2, 0.4], [0, 1, 0]], "repeat": 2})


@pytest.mark.parametrize("n_rounds", [100, 5_000, 1_000_000])
def test_every_preset_becomes_keyframes_with_its_own_priors(n_rounds):
    rounds = np.unique(
        np.append(np.arange(100), np.random.default_rng(0).integers(n_rounds, size=20_000))
    )
    for shift in sorted(set(SHIFTS) - {"recorded"}):
        trajectory = as_trajectory(RaceSettings(shift=shift, n_rounds=n_rounds, seed=3), 4, (1, 2))
        check_keyframes(trajectory)
        found = trajectory.schedule(n_rounds)(rounds)
        expected = named_schedule(shift, 4, (1, 2), n_rounds, 3)(rounds)
        if shift == "sine":
            assert_allclose(found.mean(axis=0), expected.mean(axis=0), atol=0.01)
        else:
            assert_allclose(found, expected, atol=1e-9, err_msg=shift)


def test_undo_and_redo_run_through_presets_and_drawings():
    history = History()
    shift = history.change(history.change("sine", BEFORE), "constant")
    assert (shift := history.undo(shift)) == BEFORE
    assert (shift := history.undo(history.undo(shift))) == "sine"
    assert (shift := history.redo(shift)) == BEFORE
    assert history.redo(history.change(shift, "monotone")) == "monotone"
    assert (history.drawn, history.preset) == (BEFORE, "monotone")


def test_the_table_keeps_typed_shares_and_sorts_new_rows():
    table = as_table(BEFORE)
    assert from_table(table, BEFORE) == BEFORE
    table.loc[0, "share 0"], table.loc[1, "share 1"] = 0.7, 0.5
    new = pd.DataFrame({"time": [0.5], "share 2": [0.8]}, index=[2])
    edited = from_table(pd.concat([table, new]), BEFORE)
    assert (edited.times, edited.repeat) == ((0, 0.5, 1), 2)
    assert_allclose(edited.priors, [[0.7, 0.1, 0.2], [0.1, 0.1, 0.8], [0.25, 0.5, 0.25]])


def test_the_table_refuses_what_is_no_distribution():
    table = as_table(BEFORE)
    table.loc[0, ["share 0", "share 1"]] = 0.7
    with pytest.raises(ls.InputError, match=r"sum to 1\.4"):
        from_table(table, BEFORE)
    with pytest.raises(ls.InputError, match="at least one"):
        from_table(table[:0], BEFORE)


def test_edits_that_arrive_again_or_too_late_are_made_once_or_not_at_all():
    session = Session()
    inbox = Inbox(session)
    session.choose_bundle("gaussian-mixture/exact")
    draw = {"number": 1, "dataset": inbox.dataset, "action": "draw", "curve": BEFORE.document()}
    undo = {"number": 2, "dataset": inbox.dataset, "action": "undo"}
    for outbox in ([draw], [draw], [draw, undo], [draw, undo]):
        inbox.receive(outbox)
    assert (session[RaceSettings].shift, list(session.history.future)) == (
        "periodic:1000",
        [BEFORE],
    )
    session.choose_bundle("letter/logistic")
    inbox.receive([draw | {"number": 3}])
    assert (inbox.acknowledged, session[RaceSettings].shift) == (3, "periodic:1000")
