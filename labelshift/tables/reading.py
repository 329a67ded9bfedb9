"""A table's rows as logits, labels and times, with an account of how they were read."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelshift.arrays import Bools, Floats, Ints
from labelshift.data.bundle import MAX_CLASSES
from labelshift.errors import InputError, name_classes
from labelshift.tables import matching
from labelshift.tables.dates import find_time, read_times
from labelshift.tables.hints import Hints
from labelshift.tables.matching import Match
from labelshift.tables.scores import Scale, recognise
from labelshift.tables.table import SAMPLE_ROWS, Table, as_texts, key, listing, plain_label

_LABEL_NAMES = (
    *("label", "labels", "true label", "y true", "y", "target", "targets", "true class", "truth"),
    *("ground truth", "actual", "true", "gold", "gt", "class", "category", "outcome"),
)
_SKIP = "Correct it, or skip such rows with --skip-bad-rows."
_FAR_BETTER = 0.15


@dataclass(frozen=True, eq=False)
class Reading:
    """The arrays hold the table's usable rows, which `kept` marks.

    Attributes
    ----------
    values : (n_rows, n_score_columns)
        The scores as written.
    labels : (n_rows,)
        Class numbers, and -1 for a row without one.
    times : (n_rows,) or None
        Dates, or numbers that give an order.
    """

    table: Table
    match: Match
    scale: Scale
    label_column: str | None
    time_column: str | None
    kept: Bools
    values: Floats
    labels: Ints
    times: NDArray[Any] | None
    warnings: list[str] = field(default_factory=list)

    @property
    def classes(self) -> tuple[str, ...]:
        """The names, in the order of the logits."""
        return self.match.classes

    @property
    def n_skipped(self) -> int:
        """The rows that were left out."""
        return int(np.count_nonzero(~self.kept))

    def logits(self, floor: float = 0.0) -> Floats:
        """(n_rows, n_classes). A zero counts as at least this probability."""
        return self.scale.logits(self.values, floor)

    def roles(self) -> dict[str, str]:
        """What each column was taken for."""
        match = self.match
        roles = {self.label_column: "labels", self.time_column: "times"}
        for name, column in zip(match.classes[-len(match.columns) :], match.columns, strict=True):
            roles[column] = f"scores of {name}"
        return {column: roles.get(column, "passed through") for column in self.table.columns}

    def summary(self) -> str:
        """The reading in a sentence."""
        columns = self.match.columns
        parts = [f"{len(self.values):,} rows", f"{self.scale.description} in {_span(columns)}"]
        if len(columns) == 1:
            parts[1] += f", for the positive class {self.classes[1]!r}"
        parts += [f"labels in {self.label_column!r}"] * (self.label_column is not None)
        parts += [f"times in {self.time_column!r}"] * (self.time_column is not None)
        return f"{self.table.name}: {'; '.join(parts)}."


def read_validation(table: Table, hints: Hints) -> Reading:
    """Read a table whose every row has a label. Its labels define the classes."""
    label = table.find(hints.label) if hints.label else _find_label(table, None)
    if label is None:
        raise InputError(
            f"{table.name} has no column called label, among {listing(table.columns)}. Name the "
            "column of true classes with --label."
        )
    candidates = _candidates(table, hints, label)
    codes, names = _distinct_labels(table, label, candidates)
    if not 2 <= len(names) <= MAX_CLASSES:
        raise InputError(
            f"{table.name} has {len(names):,} different labels in column {label!r}, and 2 to "
            f"{MAX_CLASSES:,} classes are possible. Add rows of every class, or name another "
            "column with --label."
        )
    match = matching.match_labels(table, candidates, names, hints.positive, bool(hints.scores))
    labels = np.array([*map(match.labels.index, names), -1])[codes]
    reading = _read(table, hints, match, label, labels, needs_labels=True)
    counts = np.bincount(reading.labels, minlength=len(names))
    if not counts.all():
        raise InputError(
            f"{table.name} has no usable rows of "
            f"{name_classes(match.classes, np.flatnonzero(counts == 0))}. Add labelled rows."
        )
    return _checked_order(reading, hints)


def read_log(
    table: Table, hints: Hints, validation: Reading, needs_labels: bool = False
) -> Reading:
    """Read a second table of the validation table's classes."""
    label = None
    if hints.label != "":
        wanted = hints.label or validation.label_column or ""
        label = next((c for c in table.columns if key(c) == key(wanted)), None)
        label = label or _find_label(table, validation.match)
    if label is None and needs_labels:
        raise InputError(
            f"{table.name} has no column of labels. Call it {validation.label_column!r}."
        )
    candidates = _candidates(table, hints, label)
    match = matching.match_classes(table, candidates, validation.match, bool(hints.scores))
    labels, strangers = np.full(len(table.frame), -1), []
    if label is not None:
        codes, texts = pd.factorize(as_texts(table.frame[label]))
        spellings = [
            (name, k) for names in (match.classes, match.labels) for k, name in enumerate(names)
        ]
        known = {key(name): k for name, k in spellings} | dict(spellings)
        numbers = [known.get(text, known.get(key(text), -1)) for text in texts]
        labels = np.array(numbers)[codes]
        strangers = [text for text, k in zip(texts, numbers, strict=True) if text and k < 0]
    if hints.kind is None and validation.scale.kind == "logits" and len(table.frame) < 5:
        hints = replace(hints, kind="logits")  # Too few rows to tell by.
    reading = _read(table, hints, match, label, labels, needs_labels)
    if strangers and not needs_labels:
        reading.warnings.append(
            f"{table.name} has the labels {listing(strangers)}, which are no classes. Those rows "
            "count as unlabelled."
        )
    if not match.by_name:
        reading.warnings.append(
            f"The columns of {table.name} could not be matched by name, so they were taken in the "
            "order of the validation table's."
        )
    return reading


def _span(columns: tuple[str, ...]) -> str:
    return (
        listing(list(columns))
        if len(columns) < 4
        else f"{len(columns)} columns, {columns[0]!r} to {columns[-1]!r}"
    )


def _candidates(table: Table, hints: Hints, label: str | None) -> list[str]:
    if hints.scores:
        return list(dict.fromkeys(map(table.find, hints.scores)))
    return [column for column in table.columns if column not in (label, hints.time)]


def _find_label(table: Table, known: Match | None) -> str | None:
    """By its name; or in a validation table, the only column whose values name other columns."""
    by_key = {
        key(column): column
        for column in reversed(table.columns)
        if not known or column not in known.columns
    }
    for name in _LABEL_NAMES:
        if name in by_key and not np.any(table.numbers(by_key[name], SAMPLE_ROWS) % 1 > 0):
            return by_key[name]
    if known:
        return None
    endings, likely = [key(column) for column in table.columns], []
    for column in table.columns:
        values = {
            key(text) for text in as_texts(table.frame[column].iloc[:SAMPLE_ROWS]).unique()
        } - {""}
        if 1 < len(values) < len(endings) and "pred" not in key(column):
            is_headless = column.startswith("column ")
            if is_headless or all(any(e.endswith(value) for e in endings) for value in values):
                likely.append(column)
    return likely[0] if len(likely) == 1 else None


def _distinct_labels(table: Table, label: str, columns: list[str]) -> tuple[Ints, list[str]]:
    """Each row's number among the names, or -1. Letter case counts only if the columns' does."""
    codes, texts = pd.factorize(as_texts(table.frame[label]))
    if len(texts) > 20 * MAX_CLASSES:
        return codes, list(texts)
    same = plain_label if len({*map(key, columns)}) < len(columns) else key
    spellings: dict[str, str] = {}
    for index in np.argsort(-np.bincount(codes), kind="stable"):
        if texts[index]:
            spellings.setdefault(same(texts[index]), plain_label(texts[index]))
    numbers = {name: number for number, name in enumerate(spellings)}
    return np.array([numbers.get(same(text), -1) for text in texts])[codes], list(
        spellings.values()
    )


def _read(
    table: Table, hints: Hints, match: Match, label: str | None, labels: Ints, needs_labels: bool
) -> Reading:
    others = [column for column in table.columns if column not in (label, *match.columns)]
    time = find_time(table, others) if hints.time is None else hints.time and table.find(hints.time)
    times = read_times(table, time, hints.date_order) if time else None
    values, kept = np.empty((len(labels), len(match.columns))), np.ones(len(labels), dtype=bool)

    def require(is_sound: Bools, column: str, what: str) -> None:
        if not is_sound.all() and not (hints.skip_bad_rows and (kept & is_sound).any()):
            raise InputError(
                f"{table.place(int(is_sound.argmin()), column)}, where {what} belongs. {_SKIP}"
            )
        kept[~is_sound] = False

    for position, column in enumerate(match.columns):
        values[:, position] = table.numbers(column)
        require(np.isfinite(values[:, position]), column, "a finite score")
    if label and needs_labels:
        require(labels >= 0, label, "one of the classes")
    if time and times is not None:
        require(~np.isnan(times), time, "a date or a time")
    scale = recognise(values if kept.all() else values[kept], hints.kind)
    strays = scale.strays(np.nan_to_num(values, copy=False, posinf=0, neginf=0)) & kept
    if strays.any() and not (hints.skip_bad_rows and strays.sum() < 0.05 * kept.sum()):
        raise InputError(_stray_message(table, values, strays, scale))
    kept &= ~strays
    rows = slice(None) if kept.all() else kept
    reading = Reading(
        table,
        match,
        scale,
        label,
        time or None,
        kept,
        values[rows],
        labels[rows],
        None if times is None else times[rows],
        list(table.notes),
    )
    if reading.n_skipped:
        reading.warnings.append(
            f"{table.name}: {reading.n_skipped:,} of {len(kept):,} rows were skipped for an empty "
            f"or broken cell, first row {table.frame.index[kept.argmin()]}."
        )
    return reading


def _stray_message(table: Table, values: Floats, strays: Bools, scale: Scale) -> str:
    row, whole = values[strays.argmax()], 100 if scale.kind == "percentages" else 1
    number = table.frame.index[strays.argmax()]
    start = f"In {table.name} the scores look like {scale.kind}, but row {number}"
    more = f" (and {strays.sum() - 1:,} more)" * bool(strays.sum() > 1)
    if row.min() < 0 or row.max() > whole:
        fault = f"holds {row[np.abs(row - whole / 2).argmax()]:g}. {_SKIP}"
    else:
        fault = (
            f"sums to {row.sum():.4g}, not {whole}. Is a column missing? Give one for every class."
        )
    return f"{start}{more} {fault} If they are logits, say so with --kind logits."


def _checked_order(reading: Reading, hints: Hints) -> Reading:
    """See whether the columns would fit the labels far better in another order."""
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
        if len(match.columns) == 1:
            remedy = f"The score seems to be for {match.classes[0]!r}: say so with --positive."
        else:
            moved = [
                f"{match.columns[j]!r} fits {match.labels[k]!r}"
                for k, j in enumerate(best[1])
                if j != k
            ]
            remedy = f"Name each column after its class: {', '.join(moved[:6])}."
        how = "" if match.by_name else " could not be matched by name, and"
        reading.warnings.append(
            f"The columns of {reading.table.name}{how} seem to be in the wrong order. As read, the "
            f"model is right on {counts.trace():.0%} of the rows; a permutation of the columns "
            f"would make it {counts[best].sum():.0%}. {remedy}"
        )
    elif not match.by_name and not match.labels[0].isdecimal():
        reading.warnings.append(
            f"The columns of {reading.table.name} could not be matched by name, so they were taken "
            f"in the order {listing(list(match.labels))}."
        )
    return reading
