"""Analysing a log: its class mix, the test for label shift, the advice and the corrected rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from labelshift.arrays import Floats, Ints
from labelshift.core.classifier import Classifier
from labelshift.experiment.streams.sampling import spans
from labelshift.monitor.correction import Correction, Gain, online_learner, top_by_name
from labelshift.monitor.mix import Mix, MixEstimator
from labelshift.monitor.periods import Periods, cut_periods
from labelshift.monitor.shift_test import ShiftTest
from labelshift.progress import Progress, Work
from labelshift.tables.rows import Reading
from labelshift.tables.table import as_texts

# Significance levels: one for the whole log, and one that all its periods share (Bonferroni).
WHOLE_LEVEL, PERIODS_LEVEL = 0.03, 0.01
LEAST_SAVING = 0.002
_VALUES_PER_BLOCK = 500_000


@dataclass(frozen=True)
class Options:
    """What the user may choose, apart from how the tables are read."""

    learner: str = "regime"
    calibration: str = "bcts"
    period: str | None = None
    seed: int = 0


@dataclass(frozen=True)
class Stretch:
    """The results for consecutive rows: the whole log, or one period.

    `counted` has the share of each class among the model's own predictions. `p_value` is from the
    test for label shift, and `level` is that test's significance level.
    """

    mix: Mix
    counted: Floats
    p_value: float | None
    level: float

    @property
    def verdict(self) -> str:
        """`consistent`, `inconsistent` or `too-few-rows`."""
        if self.p_value is None:
            return "too-few-rows"
        return "inconsistent" if self.p_value < self.level else "consistent"

    @property
    def moved(self) -> Ints:
        """The classes whose share differs significantly from validation, most significant first."""
        sizes = np.abs(self.mix.change)
        order = np.argsort(-sizes, kind="stable")
        return order[sizes[order] > ndtri(1 - self.level / 2 / len(sizes))]


@dataclass(frozen=True, eq=False)
class Analysis:
    """Everything that was found about a log.

    `by_period` has None for a period without rows. `is_validation_again` means that the log repeats
    the validation rows. `predictions`, `adapted_labels` and `adapted` are in the file's row order.
    """

    validation: Reading
    log: Reading
    options: Options
    confusion: Floats
    whole: Stretch
    periods: Periods
    by_period: list[Stretch | None]
    gain: Gain
    is_validation_again: bool
    is_sorted: bool
    predictions: Ints
    adapted_labels: Ints
    adapted: Floats

    @property
    def classes(self) -> tuple[str, ...]:
        """The names, in the order of every array here."""
        return self.validation.classes

    @property
    def usual(self) -> Floats:
        """The validation table's mix."""
        return np.bincount(self.validation.labels) / len(self.validation.labels)

    @property
    def is_one_hot(self) -> bool:
        """Whether the scores are only one-hot predictions, which reweighting cannot change."""
        return self.validation.scale.is_one_hot

    @property
    def judged_periods(self) -> list[Stretch]:
        """The periods that count towards the verdict.

        There are none if the log is sorted by score, or repeats the validation rows.
        """
        counts = not (self.is_sorted or self.is_validation_again)
        return [stretch for stretch in self.by_period if stretch and counts]

    @property
    def verdict(self) -> str:
        """`inconsistent` if any period fails the test, and otherwise the whole log's verdict."""
        if any(stretch.verdict == "inconsistent" for stretch in self.judged_periods):
            return "inconsistent"
        return self.whole.verdict

    @property
    def has_moved(self) -> bool:
        """Whether the whole log's mix, or some period's, differs from the validation table's."""
        return any(len(stretch.moved) for stretch in (self.whole, *self.judged_periods))

    @property
    def should_correct(self) -> bool:
        """Whether the mix has moved, the test passes, and the gain exceeds its standard error."""
        is_clear = self.gain.saved > max(LEAST_SAVING, self.gain.standard_error)
        return self.has_moved and self.verdict == "consistent" and is_clear

    def measured(self) -> dict[str, Any] | None:
        """The error before and after correction, on the log's labelled rows if it has any."""
        known, labels = self.log.labels >= 0, self.log.labels
        if not known.any():
            return None
        return {
            "rows": int(known.sum()),
            "error_left_alone": float(np.mean(self.predictions[known] != labels[known])),
            "error_corrected": float(np.mean(self.adapted_labels[known] != labels[known])),
        }

    def corrected_chunks(self) -> Iterator[pd.DataFrame]:
        """The log with the new columns. A skipped row keeps its place, with empty new cells."""
        frame, kept = self.log.table.frame, self.log.kept
        names = [
            "adapted_label",
            *(f"adapted_{name}" + "_score" * (name == "label") for name in self.classes),
        ]
        frame = frame.rename(columns={name: f"earlier_{name}" for name in names})
        places, labels = np.cumsum(kept) - 1, np.array(self.validation.match.labels, dtype=object)
        for start, stop in spans(len(frame), _VALUES_PER_BLOCK // (frame.shape[1] + len(names))):
            chunk, rows = frame.iloc[start:stop], places[start:stop][kept[start:stop]]
            index = chunk.index[kept[start:stop]]
            added = pd.DataFrame(self.adapted[rows].round(10), index, names[1:])
            added.insert(0, names[0], labels[self.adapted_labels[rows]])
            # The new columns have decimal points, and one file should not mix them with commas.
            texts = [name for name in self.log.match.columns if chunk[name].dtype.kind == "O"]
            points = {name: as_texts(chunk[name]).str.replace(",", ".") for name in texts}
            yield pd.concat([chunk.assign(**points), added.reindex(chunk.index)], axis=1)


def analyse(validation: Reading, log: Reading, options: Options) -> Work[Analysis]:
    """Estimate the log's class mix, test for label shift, and correct the predictions."""
    classes, labels = validation.classes, validation.labels
    floor = max(validation.scale.floor, log.scale.floor)
    val_logits, counts = validation.logits(floor), np.bincount(labels)
    classifier = Classifier(val_logits, labels, counts / counts.sum(), classes, options.calibration)
    n_rows = len(log.values)
    learner = online_learner(options.learner, classifier, n_rows)
    order = np.arange(n_rows) if log.times is None else np.argsort(log.times, kind="stable")
    periods = cut_periods(None if log.times is None else log.times[order], n_rows, options.period)
    blocks = [slice(*span) for span in spans(n_rows, _VALUES_PER_BLOCK // len(classes))]
    posteriors, predictions = np.empty((n_rows, len(classes))), np.empty(n_rows, np.int64)
    for block in blocks:
        logits = log.scale.logits(log.values[order[block]], floor)
        posteriors[block] = classifier.calibration.posteriors(logits)
        predictions[block] = top_by_name(logits, classes)
        yield Progress(0.1 * block.stop / n_rows)

    estimator = MixEstimator(classifier.validation, posteriors)
    test = ShiftTest(classifier.validation)
    cells = np.concatenate([test.cells(posteriors[block]) for block in blocks])
    is_one_hot = validation.scale.is_one_hot

    def stretch(start: int, stop: int, level: float) -> Stretch:
        parts = spans(stop - start, _VALUES_PER_BLOCK // len(classes))
        total = sum(
            estimator.estimates(posteriors[start + a : start + b]).sum(axis=0) for a, b in parts
        )
        mix = estimator.mix(np.asarray(total) / (stop - start), stop - start)
        counted = np.bincount(predictions[start:stop], minlength=len(classes)) / (stop - start)
        # Any histogram of one-hot predictions fits some mix, so it cannot contradict label shift.
        p_value = 1.0 if is_one_hot else test.p_value(cells[start:stop], mix.shares)
        return Stretch(mix, counted, p_value, level)

    whole, by_period = stretch(0, n_rows, WHOLE_LEVEL), []
    level = PERIODS_LEVEL / np.count_nonzero(np.diff(periods.edges))
    for start, stop in zip(periods.edges[:-1].tolist(), periods.edges[1:].tolist(), strict=True):
        by_period.append(stretch(start, stop, level) if stop > start else None)
        yield Progress(0.1 + 0.1 * stop / n_rows)

    confusion = np.zeros((len(classes), len(classes)))
    np.add.at(confusion, (labels, top_by_name(val_logits, classes)), 1 / counts[labels])
    class_errors = np.maximum(1 - np.diag(confusion), 0)
    if is_one_hot:
        posteriors[:] = np.arange(len(classes)) == predictions[:, None]
        error = float(whole.mix.shares @ class_errors)
        gain = Gain(error, error, 0.0)
    else:
        correction = Correction(classifier, posteriors, options.seed)
        yield from (Progress(0.2 + 0.79 * share) for share in correction.run(learner))
        gain = correction.gain(estimator, whole.mix.shares, class_errors)
    places = np.argsort(order)
    adapted = posteriors if log.times is None else posteriors[places]
    is_again = validation.values.shape == log.values.shape and np.allclose(
        np.sort(validation.values, axis=0), np.sort(log.values, axis=0)
    )
    analysis = Analysis(
        validation,
        log,
        options,
        confusion,
        whole,
        periods,
        by_period,
        gain,
        is_again,
        _is_sorted(log, predictions),
        predictions[places],
        adapted.argmax(axis=1),
        adapted,
    )
    yield Progress(1.0, lambda: analysis)


def _is_sorted(log: Reading, predictions: Ints) -> bool:
    """Whether a log without times is sorted by a score, by confidence or by predicted class."""
    if log.times is not None:
        return False
    steps = map(np.diff, (log.values.max(axis=1), *log.values.T))
    is_grouped = np.count_nonzero(np.diff(predictions)) < len(log.classes)
    return bool(is_grouped) or any(s.any() and (s.min() >= 0 or s.max() <= 0) for s in steps)
