"""Which column holds which class's scores: by name where that works, and else by position."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelshift.errors import InputError, name_classes
from labelshift.tables.scores import recognise
from labelshift.tables.table import SAMPLE_ROWS, Table, key, listing

_POSITIVE = ("1", "true", "yes", "y", "positive", "pos")
_NOT_SCORES = re.compile(
    r"^(unnamed|adapted|index|idx|row|fold|split|weight|confidence|latency|pred(icted|iction)?$)"
    r"|\b(id|index level \d+)$"
).search
# Where a class's name may begin or end within a column's: p_cat, P(cat), cat_score, p0.
_EDGES = re.compile(r"^|$|(?<=[ .:(\[=-])|(?=[ .:)\]])|(?<=[a-z])(?=\d)")
_CHOOSE = "If the columns were misread, name the score columns with --scores."


@dataclass(frozen=True)
class Match:
    """`columns` has one score column a class; of two classes, it may have only the second's.

    `labels` are the values by which the label column calls the `classes`.
    """

    classes: tuple[str, ...]
    labels: tuple[str, ...]
    columns: tuple[str, ...]
    by_name: bool = True


def match_labels(
    table: Table, candidates: list[str], labels: Sequence[str], positive: str | None, chosen: bool
) -> Match:
    """Match a validation table's columns to its distinct labels. `chosen` ones are all scores."""
    labels = sorted(labels, key=natural_order)
    family = _best_family(table, candidates, labels)
    found = {label: column for label, column in family.items() if label in labels}
    numeric = candidates if chosen else _likely_scores(table, candidates, len(labels))
    if len(labels) == 2 and len(numeric) == 1 and len(found) < 2:
        return _match_one_column(labels, numeric[0], positive or next(iter(found), None))
    if _is_offset(list(family), labels):
        ordered = sorted(family, key=natural_order)
        return Match(tuple(labels), tuple(labels), tuple(family[name] for name in ordered))
    are_numbers = all(label.isdecimal() for label in labels)
    if not found or (are_numbers and len(found) < 2):
        return _match_positions(table, numeric, labels)
    missing = [label for label in labels if label not in found]
    if missing:
        raise InputError(
            f"{table.name} has labels of {_named(missing)}, but no score column for "
            f"{'it' if len(missing) == 1 else 'them'}. Add that column, or correct the labels. "
            f"{_CHOOSE}"
        )
    extra = (
        [c for c in candidates if c not in found.values()]
        if chosen
        else _unlabelled(table, found, family)
    )
    if extra:
        _refuse_unlabelled(table, extra)
    return Match(tuple(found), tuple(found), tuple(found.values()))


def match_classes(table: Table, candidates: list[str], known: Match, chosen: bool) -> Match:
    """Find in a second table the classes of the first."""
    n_columns = len(known.columns)
    same = _by_name(candidates, known.columns)
    if len(same) == n_columns and not chosen:
        wanted = [key(column) for column in known.columns]
        family = _best_family(table, candidates, known.classes)
        if n_columns > 1 and {key(family.get(name, "")) for name in known.classes} == {*wanted}:
            _check_no_new_class(table, known, family)
        return Match(known.classes, known.labels, tuple(same[name] for name in known.columns))
    for names in (known.classes, known.labels):
        family = _best_family(table, candidates, names)
        if all(name in family for name in names):
            _check_no_new_class(table, Match(names, names, ()), family)
            return Match(known.classes, known.labels, tuple(family[name] for name in names))
    if len(same) == n_columns:
        return Match(known.classes, known.labels, tuple(same[name] for name in known.columns))
    numeric = candidates if chosen else _likely_scores(table, candidates, n_columns)
    family = _best_family(table, candidates, known.classes)
    present = [name for name in known.classes if name in family]
    if len(known.classes) == 2 and len(numeric) == 1 and present == [known.classes[1]]:
        return Match(known.classes, known.labels, (numeric[0],))
    if len(numeric) == n_columns and not same and not present:
        return Match(known.classes, known.labels, tuple(numeric), by_name=n_columns == 1)
    pairs = zip(known.classes[-n_columns:], known.columns, strict=True)
    missing = [name for name, column in pairs if name not in present and column not in same]
    raise InputError(
        f"{table.name} has no score column for {_named(missing or known.classes)}. Name its "
        f"columns as in the validation table: {listing(list(known.columns))}."
    )


def natural_order(name: str) -> tuple[int, float, str]:
    """Whole numbers by size, and then text as scikit-learn sorts it."""
    return (0, float(name), "") if re.fullmatch(r"-?\d{1,15}", name) else (1, 0.0, name)


def _named(names: Sequence[str]) -> str:
    return name_classes(names, range(len(names)))


def _by_name(given: Sequence[str], wanted: Sequence[str]) -> dict[str, str]:
    loose = {key(name): name for name in given}
    return {w: w if w in given else loose[key(w)] for w in wanted if key(w) in loose}


def _best_family(table: Table, columns: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Of the columns that share a prefix and a suffix, those that cover the most names.

    Returns all of that family's columns, by the name that each holds, wanted or not.
    """
    families: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    spellings = defaultdict(list)
    for name in names:
        spellings[key(name)].append(name)
    for column in columns:
        text = key(column)
        edges = [edge.start() for edge in _EDGES.finditer(text)]
        edges = edges if len(edges) < 16 else edges[:8] + edges[-8:]
        for start, stop in ((a, b) for a in edges for b in edges if a < b):
            middle = text[start:stop]
            alike = spellings.get(
                middle.lstrip("0") or "0"
                if middle not in spellings and middle.isdecimal()
                else middle,
                [middle],
            )
            name = next((each for each in alike if each in column), alike[0])
            if text[:start] not in ("column ", "unnamed: "):
                families[text[:start], text[stop:]].setdefault(name, column)
    wanted = set(names)

    def merit(family: dict[str, str]) -> tuple[int, bool]:
        found = [family[name] for name in family if name in wanted]
        return len(found), bool(found) and table.is_numeric(found[0])

    ranked = sorted(families.values(), key=lambda family: -len(wanted & family.keys()))
    best = max(ranked[:8], key=merit, default={})
    return best if wanted & best.keys() else {}


def _is_offset(indices: list[str], labels: list[str]) -> bool:
    """Labels from 1 for columns from 0, or the other way round."""
    ranges = [{str(first + k) for k in range(len(labels))} for first in (0, 1)]
    return [{name for name in indices if name.isdecimal()}, set(labels)] in (
        ranges,
        ranges[::-1],
    ) and all(name.isdecimal() for name in indices)


def _likely_scores(table: Table, candidates: list[str], n_classes: int) -> list[str]:
    """The numeric columns, narrowed down for as long as there are too many."""
    columns = [name for name in candidates if table.is_numeric(name)]
    columns = [name for name in columns if not _NOT_SCORES(key(name))] or columns
    fractional = [name for name in columns if np.any(table.numbers(name, SAMPLE_ROWS) % 1 > 0)]
    if fractional and (len(columns) > n_classes or len(fractional) == 1):
        columns = fractional
    scorelike = [name for name in columns if re.match(r"p\b|p\d|prob|score|logit", key(name))]
    return scorelike if len(scorelike) in (n_classes, n_classes == 2) and scorelike else columns


def _match_one_column(labels: list[str], column: str, positive: str | None) -> Match:
    usual = next((label for label in labels if key(label) in _POSITIVE), None)
    if all(label.lstrip("-").isdecimal() for label in labels):
        usual = labels[1]
    chosen = _by_name(labels, [positive]).get(positive) if positive else usual
    if positive and chosen is None:
        raise InputError(
            f"There is no class {positive!r}. The positive class is one of {listing(labels)}."
        )
    classes = tuple(sorted(labels, key=lambda label: label == chosen))
    return Match(classes, classes, (column,), by_name=chosen is not None)


def _match_positions(table: Table, columns: list[str], labels: list[str]) -> Match:
    if len(columns) < 2:
        raise InputError(
            f"{table.name} has {len(labels)} different labels, but {len(columns)} columns of "
            f"scores. Give one column a class. {_CHOOSE}"
        )
    if all(label.isdecimal() and len(label) < 6 for label in labels):
        first = int(int(labels[0]) > 0 and int(labels[-1]) >= len(columns))
        indices = [str(first + k) for k in range(len(columns))]
        if len(labels) < len(columns) and {*labels} < {*indices}:
            _refuse_unlabelled(
                table, [c for c, i in zip(columns, indices, strict=True) if i not in labels]
            )
        if len(labels) > len(columns) and {*labels} > {*indices}:
            raise InputError(
                f"{table.name} has labels of {_named([x for x in labels if x not in indices])}, "
                f"but only {len(columns)} score columns. Add a column, or correct the labels."
            )
    if len(labels) != len(columns):
        raise InputError(
            f"{table.name} has the labels {listing(labels)}, and the numeric columns "
            f"{listing(columns)}. Name one column after each class. {_CHOOSE}"
        )
    # Numbered labels take their names from the columns, unless those are numbered too.
    names = [re.sub(r"(?i)^(p|prob|proba|score|logit)s?[_ .]", "", column) for column in columns]
    borrows = labels[0].isdecimal() and len({re.sub(r"\d+", "", name) for name in names}) == len(
        names
    )
    return Match(tuple(names if borrows else labels), tuple(labels), tuple(columns), by_name=False)


def _unlabelled(table: Table, found: dict[str, str], family: dict[str, str]) -> list[str]:
    """The other columns of the family that look like one more class's scores."""
    scores = np.column_stack([table.numbers(column, SAMPLE_ROWS) for column in found.values()])
    sound = ~np.isnan(scores).any(axis=1)
    others = [c for c in family.values() if c not in found.values() and table.is_numeric(c)]
    if not sound.any() or not others:
        return []
    scores, kind = scores[sound], recognise(scores[sound]).kind
    has_affix = any(key(column) != key(name) for name, column in found.items())
    extra = []
    for column in others:
        values = np.nan_to_num(table.numbers(column, SAMPLE_ROWS)[sound])
        if kind in ("probabilities", "percentages"):
            gaps = (100 if kind == "percentages" else 1) - scores.sum(axis=1)
            is_class = np.abs(gaps - values).mean() < np.abs(gaps).mean() or (
                has_affix and not values.any()
            )
        else:
            is_alike = scores.min() <= np.median(values) <= scores.max() and np.any(values % 1)
            is_class = has_affix or (is_alike and not _NOT_SCORES(key(column)))
        if is_class:
            extra.append(column)
    return extra


def _check_no_new_class(table: Table, known: Match, family: dict[str, str]) -> None:
    if extra := _unlabelled(table, {name: family[name] for name in known.classes}, family):
        raise InputError(
            f"{table.name} has scores in {listing(extra)}, but the validation table has no such "
            f"class. Add labelled rows of it there. {_CHOOSE}"
        )


def _refuse_unlabelled(table: Table, columns: list[str]) -> None:
    raise InputError(
        f"{table.name} has scores in {listing(columns)}, but no row with that label, so the "
        f"model's behaviour on that class is unknown. Add labelled rows of it. {_CHOOSE}"
    )
