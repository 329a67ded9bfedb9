"""Checks for signs that a table was not read as its author meant it."""

from dataclasses import replace

import numpy as np

from labelshift.errors import InputError, Remedy
from labelshift.tables.columns import best_family
from labelshift.tables.rows import Reading
from labelshift.tables.table import key, listing

_FAR_BETTER = 0.15
_ENOUGH_ROWS = 100


def warn_of_misreading(reading: Reading) -> None:
    """Warn of a second set of score columns, of confidences as scores, or predictions as labels."""
    table, name, n_rows = reading.table, reading.table.name, len(reading.values)
    unused = [
        c for c in table.columns if c not in reading.match.columns and "adapted" not in key(c)
    ]
    other = best_family(table, unused, reading.classes)
    is_whole = all(label in other and table.is_numeric(other[label]) for label in reading.classes)
    if is_whole and len(reading.match.columns) > 1:
        reading.warn(
            f"{name} has a second set of columns for the classes, such as "
            f"{other[reading.classes[0]]!r}. The set with {reading.match.columns[0]!r} was read.",
            Remedy.NAME_SCORES,
        )
    is_one_share = reading.values.shape[1] == 1 and reading.scale.kind == "probabilities"
    if is_one_share and n_rows >= _ENOUGH_ROWS and reading.values.min() >= 0.5:
        reading.warn(
            f"The score in {name} never falls below 0.5. If it is the confidence in the predicted "
            f"class, the results are wrong: give the probability of {reading.classes[1]!r}."
        )
    known = np.flatnonzero(reading.labels >= 0)[:10_000]
    tops = reading.scale.logits(reading.values[known]).argmax(axis=1)
    if len(known) >= _ENOUGH_ROWS and np.array_equal(tops, reading.labels[known]):
        reading.warn(
            f"In {name}, column {reading.label_column!r} always agrees with the top score, so it "
            "may hold predictions instead of true labels.",
            Remedy.NAME_LABEL,
        )


def check_same_model(log: Reading, validation: Reading) -> None:
    """Refuse a log whose scores cannot be the same model's. Warn if it was matched by position."""
    first, second = validation.scale, log.scale
    has_gained_scores = first.is_one_hot and not second.is_one_hot
    has_lost_scores = second.is_one_hot and not first.step and len(log.values) >= _ENOUGH_ROWS
    has_other_kind = not log.match.by_name and first.kind != second.kind
    if has_gained_scores or has_lost_scores or has_other_kind:
        raise InputError(
            f"{validation.table.name} holds {first.description} in "
            f"{validation.match.columns[0]!r}, but {log.table.name} holds {second.description} "
            f"in {log.match.columns[0]!r}. Both tables need the same model's scores, under the "
            "same column names.",
            Remedy.NAME_SCORES,
        )
    if not log.match.by_name:
        log.warn(
            f"The columns of {log.table.name} could not be matched by name, so "
            f"{listing(log.match.columns)} were matched to the validation table's by position."
        )


def checked_order(reading: Reading) -> Reading:
    """Warn if the columns would fit the labels far better in another order, or do not fit at all.

    With a single score column and no named positive class, this also chooses that class.
    """
    from scipy.optimize import linear_sum_assignment

    match, n_classes = reading.match, len(reading.classes)
    if len(match.columns) == 1 and not match.by_name:
        # Nothing names the positive class, so it is the one with the higher scores.
        means = [reading.values[reading.labels == k].mean() for k in (0, 1)]
        if means[0] > means[1]:
            match = replace(match, classes=match.classes[::-1], labels=match.labels[::-1])
            return replace(reading, match=match, labels=1 - reading.labels)
        return reading
    counts = np.zeros((n_classes, n_classes))
    np.add.at(counts, (reading.labels, reading.logits().argmax(axis=1)), 1 / len(reading.labels))
    best = linear_sum_assignment(counts, maximize=True)
    if counts[best].sum() > counts.trace() + _FAR_BETTER:
        how = "" if match.by_name else " could not be matched by name, and"
        cause = (
            f"The columns of {reading.table.name}{how} seem to be in the wrong order. As read, the "
            f"model is right on {counts.trace():.0%} of the rows; a permutation of the columns "
            f"would make it {counts[best].sum():.0%}."
        )
        if len(match.columns) == 1:
            reading.warn(
                f"{cause} The score may be for {match.classes[0]!r}.", Remedy.NAME_POSITIVE
            )
        else:
            pairs = [(match.columns[j], match.labels[k]) for k, j in enumerate(best[1]) if j != k]
            fits = ", ".join(f"{column!r} fits {label!r}" for column, label in pairs[:6])
            reading.warn(f"{cause} Name each column after its class: {fits}.")
    elif np.mean(np.diag(counts) / counts.sum(axis=1)) < 1 / n_classes + 0.03:
        reading.warn(
            f"As read, the model in {reading.table.name} is no better than chance. See whether the "
            "labels belong to these rows.",
            Remedy.NAME_SCORES,
        )
    elif not match.by_name and not match.labels[0].isdecimal():
        reading.warn(
            f"The columns of {reading.table.name} could not be matched by name, so they were taken "
            f"in the order {listing(match.labels)}."
        )
    return reading
