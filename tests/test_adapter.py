import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import labelshift as ls
from tests import samples
from tests.user_tables import NAMES, tables

MADE = samples.arrays(n_classes=3, n_rows=900, separation=1.2)
VAL, LABELS, ROWS = (
    softmax(MADE["val_logits"], 1),
    MADE["val_labels"],
    softmax(MADE["test_logits"], 1),
)
SHIFTED = ROWS[np.argsort(MADE["test_labels"], kind="stable")]
LEARNERS = ["regime", "fth", "window:40", "flh-ftl:1"]


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_loaded_adapter_continues_exactly(learner, tmp_path):
    unbroken, saved = (ls.Adapter(VAL, LABELS, learner=learner) for _ in range(2))
    unbroken.update(SHIFTED)
    for part in np.split(SHIFTED, [0, 1, 333, 700]):
        saved.predict_proba(ROWS)
        saved.update(part)
        saved.save(tmp_path / "state")
        saved = ls.Adapter.load(tmp_path / "state")
    assert_array_equal(saved.predict_proba(ROWS), unbroken.predict_proba(ROWS))
    with np.load(tmp_path / "state", allow_pickle=False) as archive:
        assert max(archive[name].size for name in archive) < VAL.size


def test_it_reweights_by_its_prior():
    adapter = ls.Adapter(VAL, LABELS, learner="fth", calibration="none")
    assert_allclose(adapter.predict_proba(ROWS), ROWS)
    adapter.update(SHIFTED[:400])
    scores = ROWS * adapter.prior / np.bincount(LABELS)
    assert_allclose(adapter.predict_proba(ROWS), scores / scores.sum(axis=1, keepdims=True))
    assert_array_equal(adapter.predict(ROWS), scores.argmax(axis=1))
    assert adapter.predict_proba(ROWS[0]).shape == (3,)


@pytest.mark.parametrize("learner", ["regime", "window", "flh-ftl"])
def test_version_1_still_opens_and_continues(learner):
    """The files hold adapters after 300 synthetic rows, and what they went on to do."""
    folder = Path(__file__).parent / "released"
    adapter = ls.Adapter.load(folder / f"adapter-1-{learner}.npz")
    with np.load(folder / "adapter-1-continued.npz") as expected:
        adapter.update(expected["rows"])
        assert_allclose(adapter.prior, expected[learner], atol=1e-9)


def test_data_frames_are_matched_by_name(tmp_path):
    validation, log = tables()
    ls.Adapter(validation.drop(columns="label"), validation.label).save(tmp_path / "state")
    named, bare = (
        ls.Adapter.load(tmp_path / "state"),
        ls.Adapter(validation.iloc[:, 1:].values, list(validation.label)),
    )
    named.update(log.iloc[:, ::-1])
    bare.update(log.filter(like="p_").to_numpy())
    assert_array_equal(named.predict_proba(log), bare.predict_proba(log.filter(like="p_")))
    assert named.classes.tolist() == bare.classes.tolist() == NAMES
    assert named.predict(log.iloc[0]) == named.predict(log)[0]
    with pytest.raises(ls.InputError, match="no score column for class 'dog'"):
        named.update(log.drop(columns="p_dog"))


def test_labels_keep_their_own_values():
    assert ls.Adapter(VAL, LABELS + 1).classes.tolist() == [1, 2, 3]
    assert ls.Adapter(VAL, 10 * LABELS + 10).classes.tolist() == [10, 20, 30]
    assert ls.Adapter(VAL, LABELS - 1).classes.tolist() == [-1, 0, 1]
    with pytest.raises(ls.InputError, match="different orders"):
        ls.Adapter(pd.DataFrame(VAL), pd.Series(LABELS)[::-1])
    names = np.array(["z", "b", "m"])
    assert ls.Adapter(VAL, names[LABELS], classes=names).classes.tolist() == ["z", "b", "m"]
    with pytest.warns(UserWarning, match="wrong order"):
        ls.Adapter(VAL, names[LABELS])


def test_logits_and_a_single_column():
    assert_allclose(
        ls.Adapter(MADE["val_logits"], LABELS).predict_proba(MADE["test_logits"]),
        ls.Adapter(VAL, LABELS).predict_proba(ROWS),
        atol=1e-6,
    )
    binary = ls.Adapter(VAL[:, 1], pd.Series(LABELS == 1))
    assert binary.predict_proba(ROWS[:, 1]).shape == (900, 2)
    assert binary.predict(0.99) is np.True_


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[:, :2], "3 columns"),
        (np.r_[ROWS, [[np.nan] * 3]], r"\[900, 0\] is nan"),
        (np.log(ROWS), "same kind"),
        ("x", "numbers"),
    ],
)
def test_refused_rows_change_nothing(rows, message):
    adapter = ls.Adapter(VAL, LABELS)
    before = adapter.prior
    with pytest.raises(ls.InputError, match=message):
        adapter.update(rows)
    assert_array_equal(adapter.prior, before)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (LABELS[1:], {}, "one label per row"),
        (LABELS % 2, {}, "no row with that label"),
        (LABELS, {"learner": "ogd"}, "no last round"),
    ],
)
def test_bad_arguments_are_refused(labels, options, message):
    with pytest.raises(ls.InputError, match=message):
        ls.Adapter(VAL, labels, **options)


def test_other_files_are_refused(tmp_path):
    ls.Adapter(VAL, LABELS).save(path := tmp_path / "state.npz")
    arrays = dict(np.load(path))
    for changes, message in (
        ({"format_version": 2}, "Upgrade"),
        ({"offsets": [1.0]}, "not a saved adapter"),
    ):
        np.savez(path, **arrays | changes)
        with pytest.raises(ls.InputError, match=message):
            ls.Adapter.load(path)
    path.write_bytes(pickle.dumps(arrays))
    with pytest.raises(ls.InputError, match=r"not an \.npz"):
        ls.Adapter.load(path)


def test_it_imports_nothing_heavy():
    program = (
        "import sys, labelshift as ls; b = ls.load_bundle('gaussian-mixture/exact');"
        "a = ls.Adapter(b.val_logits, b.val_labels); a.update(b.test_logits);"
        "print(*{'torch', 'streamlit', 'plotly', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
