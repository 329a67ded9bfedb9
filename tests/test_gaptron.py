import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

from labelshift.experiment.loop import play_gaptron
from labelshift.learners import gaptron
from labelshift.learners.gaptron_comparator import comparator_losses, fit_comparator
from tests import samples, twins

ONE = np.ones(1)


def state(scores, smooth, step_size, exploration=0.0):
    made = gaptron.State(
        np.array(scores, float)[:, None], np.zeros(len(scores)), smooth, step_size, exploration
    )
    gaptron.predict(made, ONE, 0.5)
    return made


def learner_and_rows(n_classes, bandit, n_rows=1500):
    pool = samples.pool(n_classes=n_classes)
    rng = np.random.default_rng(0)
    rows = rng.integers(len(pool.labels), size=n_rows)
    learner = gaptron.Gaptron(n_classes, n_rows, 1, 1.0, rng, bandit=bandit)
    return learner, gaptron.features(pool.posteriors)[rows], pool.labels[rows], rng.random(n_rows)


@pytest.mark.parametrize(
    ("scores", "smooth", "step_size", "label", "play", "gap", "after"),
    [
        ((0.5, 0), False, 1 / 4, 0, (3 / 4, 1 / 4), 0, (3 / 4, -1 / 4)),
        ((0.6, 0), False, 1 / 4, 0, (1, 0), 0, (0.6, 0)),
        ((0.6, 0), False, 1 / 4, 1, (1, 0), -0.35, (0.35, 0.25)),
        ((0, 0), True, 1 / 8, 0, (1 / 2, 1 / 2), 0, (1 / 4, -1 / 4)),
        ((0, 0), True, 1 / 4, 0, (1 / 2, 1 / 2), 1 / 2, (1 / 2, -1 / 2)),
        ((0.5, 0, 0), True, 1 / 12, 2, (5 / 6, 1 / 12, 1 / 12), -3 / 4, (1 / 3, 0, 1 / 6)),
    ],
)
def test_worked_examples_with_labels(scores, smooth, step_size, label, play, gap, after):
    made = state(scores, smooth, step_size)
    assert_allclose([gaptron.play_probability(made, k) for k in range(len(scores))], play)
    assert gaptron.surrogate_gap(made, ONE, label, False) == pytest.approx(gap)
    gaptron.update(made, ONE, label, 1.0)
    assert_allclose(made.weights[:, 0], after)


def test_worked_example_with_bandit_feedback():
    learner = gaptron.Gaptron(2, 128, 1, 1.0, np.random.default_rng(0), bandit=True)
    assert (learner.state.exploration, learner.state.step_size) == (1 / 4, 1 / 32)
    made = state((1, 0), False, 1 / 32, 1 / 4)
    assert gaptron.play_probability(made, 1) == 1 / 8
    assert gaptron.surrogate_gap(made, ONE, 1, True) == -3 / 4
    gaptron.update_bandit(made, ONE, 0, False)
    assert_array_equal(made.weights[:, 0], (1, 0))
    gaptron.update_bandit(made, ONE, 1, True)
    assert_allclose(made.weights[:, 0], (3 / 4, 1 / 4))


def test_guesses_follow_the_stated_probabilities():
    made = state((0.5, 0, 0), True, 0.1)
    guesses = [gaptron.predict(made, ONE, draw)[1] for draw in (np.arange(1200) + 0.5) / 1200]
    assert np.bincount(guesses).tolist() == [1000, 100, 100]


@pytest.mark.parametrize("bandit", [False, True])
@pytest.mark.parametrize("n_classes", [2, 10, 100])
def test_matches_its_twin_and_no_gap_is_positive(n_classes, bandit):
    learner, inputs, labels, draws = learner_and_rows(n_classes, bandit)
    wrong, _, chances, gaps = play_gaptron(learner.state, inputs, labels, draws, bandit)
    guesses = np.where(wrong, -1, labels)
    weights, expected = twins.gaptron(
        learner.start, inputs, labels, guesses, *learner.state[3:], bandit
    )
    assert_allclose(learner.state.weights, weights, atol=1e-9)
    assert_allclose(chances, expected, atol=1e-9)
    assert gaps.max() <= 1e-9


def test_the_bandit_learns_nothing_from_the_labels_that_it_missed():
    first, inputs, labels, draws = learner_and_rows(5, bandit=True)
    second, guesses = learner_and_rows(5, bandit=True)[0], []
    for x, label, draw in zip(inputs, labels, draws, strict=True):
        guesses.append(gaptron.predict(first.state, x, draw)[1])
        gaptron.update_bandit(first.state, x, guesses[-1], guesses[-1] == label)
    other_labels = np.where(np.array(guesses) == labels, labels, (np.array(guesses) + 1) % 5)
    play_gaptron(second.state, inputs, other_labels, draws, True)
    assert (other_labels != labels).any()
    assert_array_equal(second.state.weights, first.state.weights)


def test_it_starts_from_the_classifiers_own_answer():
    pool = samples.pool(n_classes=6, unbalanced=True)
    inputs, start = gaptron.features(pool.posteriors), learner_and_rows(6, False)[0].start
    assert_allclose(np.linalg.norm(inputs, axis=1), 1)
    assert_array_equal((inputs @ start.T).argmax(axis=1), pool.posteriors.argmax(axis=1))


@pytest.mark.parametrize("bandit", [False, True])
def test_the_comparator_is_in_the_ball_and_hard_to_improve(bandit):
    learner, inputs, labels, _ = learner_and_rows(3, bandit)
    fitted = fit_comparator(learner, inputs, labels, np.ones(len(labels), int))

    def losses(weights):
        scores = inputs @ weights.T
        own = np.eye(3, dtype=bool)[labels]
        margins = scores[own] - np.where(own, -np.inf, scores).max(axis=1)
        hinge = np.maximum(1 - margins, 0)
        return hinge if bandit else np.where(margins <= 0, 1 - 2 * margins, hinge**2)

    def total(flat):
        weights = flat.reshape(fitted.shape)
        travel = np.sum((weights - learner.start) ** 2)
        outside = 1e6 * max(np.sqrt(travel) - learner.radius, 0)
        return losses(weights).sum() + travel / (2 * learner.state.step_size) + outside

    assert_allclose(comparator_losses(fitted, inputs, labels, not bandit), losses(fitted))
    assert np.linalg.norm(fitted - learner.start) <= learner.radius + 1e-12
    assert total(fitted.ravel()) <= 1.01 * minimize(total, fitted.ravel(), method="Powell").fun
