"""Reading CSV and other delimited text, and finding the header in any grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import charset_normalizer
import numpy as np
import pandas as pd

from labelshift.arrays import Bools
from labelshift.errors import InputError
from labelshift.tables.table import NUMBER, TEXT, Limits, as_texts, named

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]
# The comma is tried late, because decimal commas also split every row into equally many cells.
_DELIMITERS = ("\t", ";", "|", ",", " ")
_HEAD_ROWS = 100
_CELLS_PER_CHUNK = 500_000
_IS_NUMBER = re.compile(rf"\s*{NUMBER}\s*%?\s*").fullmatch


def read_delimited(data: bytes, limits: Limits) -> tuple[pd.DataFrame, list[str]]:
    """Read every cell as text, so that ids such as 007 and classes such as NA stay as they are."""
    match = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None or (b"\0" in data[:4096] and "16" not in match.encoding):
        raise InputError("It is not a table. Give CSV, TSV, xlsx, Parquet, JSON Lines or npz.")
    encoding = "utf-8-sig" if match.encoding == "utf_8" else match.encoding
    del match
    with io.TextIOWrapper(io.BytesIO(data), encoding) as text:
        head = list(islice(text, 10 * _HEAD_ROWS))
    delimiter = _delimiter([line for line in head if line.strip()][:_HEAD_ROWS])
    width = max(map(len, _rows(head, delimiter)), default=1)
    limits.check_shape(data.count(b"\n") - 1 - _HEAD_ROWS, width)
    # One extra column is read, so that a row with too many cells is noticed anywhere in the file.
    chunks = pd.read_csv(
        io.BytesIO(data),
        sep=r"\s+" if delimiter == " " else delimiter,
        encoding=encoding,
        header=None,
        names=range(width + 1),
        dtype=TEXT,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        chunksize=max(_CELLS_PER_CHUNK // width, 1),
    )
    with chunks:
        return under_header(pd.concat(chunks, ignore_index=True))


def _rows(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    if delimiter == " ":
        lines = [line.strip() for line in lines]
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def _delimiter(lines: Sequence[str]) -> str:
    """The first delimiter that splits at least a third of the lines into cells with a number."""
    if lines and "," not in lines[0] and all(map(_IS_NUMBER, lines[1:])):
        return "\t"  # One column, perhaps with decimal commas.
    for delimiter in _DELIMITERS:
        rows = _rows(lines, delimiter)
        widths = Counter(len(row) for row in rows if len(row) > 1 and any(map(_IS_NUMBER, row)))
        if widths and 3 * widths.total() >= len(rows):
            return delimiter
    return ","


def under_header(grid: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Name a grid's columns by its header. Titles, empty rows and empty columns are dropped."""
    grid = grid.set_axis(np.arange(1, len(grid) + 1))
    filled = np.column_stack([as_texts(grid[column]).ne("").to_numpy(bool) for column in grid])
    if not filled.any():
        raise InputError("It is empty. Give a header, and one row per example.")
    used = np.flatnonzero(filled.any(axis=1))
    head = grid.iloc[used[:_HEAD_ROWS]].apply(as_texts).to_numpy().tolist()
    top = _header_position(head)
    header, notes = head[top], []
    numbers = [cell for cell in header if _IS_NUMBER(cell)]
    if len(set(numbers)) < len(numbers) or any(re.search(r"[.,]\d*[1-9]", n) for n in numbers):
        header, top = [""] * len(header), top - 1
        notes.append("It has no header, so its columns are numbered.")
    body = used[top + 1 :]
    header = _without_overflow(header, filled[body], grid.index[body])
    kept = filled[body].any(axis=0) | np.array([bool(cell) for cell in header])
    # A slice shares the cells with the grid, where a list of rows would copy them.
    is_unbroken = len(body) and body[-1] - body[0] + 1 == len(body)
    frame = grid.loc[:, kept].iloc[slice(body[0], body[-1] + 1) if is_unbroken else body]
    names = [cell for cell, is_kept in zip(header, kept, strict=True) if is_kept]
    # Files that were joined end to end repeat their header.
    repeats = np.ones(len(frame), dtype=bool)
    for position, name in enumerate(names):
        if repeats.any():
            repeats &= as_texts(frame.iloc[:, position]).eq(name).to_numpy(bool)
    return named(frame[~repeats] if repeats.any() else frame, names), notes


def _header_position(head: list[list[str]]) -> int:
    """The header is the first row with about as many filled cells as most rows have.

    If an equally full or fuller row without numbers follows, the earlier one was a title.
    """
    sizes = [sum(map(bool, row)) for row in head]
    usual = Counter(sizes[len(sizes) // 2 :]).most_common(1)[0][0]
    top = next(i for i, size in enumerate(sizes) if size >= usual - 1)
    for below in range(top + 1, len(head) - 1):
        n_numbers = sum(bool(_IS_NUMBER(cell)) for cell in head[below])
        if n_numbers and (sizes[top] > 1 or sizes[below] <= 1):
            break
        if sizes[below] >= sizes[top]:
            top = below
    return top


def _without_overflow(header: list[str], filled: Bools, rows: pd.Index) -> list[str]:
    """Refuse rows with more cells than the header.

    If every row has exactly one more, the first column has no name, as with R's row names.
    """
    n_named = max((i + 1 for i, cell in enumerate(header) if cell), default=len(header))
    beyond = filled[:, n_named:].any(axis=1)
    if not beyond.any():
        return header
    if beyond.all() and not filled[:, n_named + 1 :].any():
        return ["", *header[:-1]]
    raise InputError(
        f"Row {rows[beyond.argmax()]} has more cells than the header. Put quotes around text with "
        "commas in it. If the numbers have decimal commas, separate the cells by semicolons."
    )
