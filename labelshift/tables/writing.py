"""Writing tables for the user, so that a spreadsheet runs none of their text as a formula."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import pandas as pd

from labelshift.errors import InputError
from labelshift.tables.table import NUMBER, TEXT

SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".xlsx")
_MOST_SHEET_ROWS = 1_048_575


def defused(table: pd.DataFrame) -> pd.DataFrame:
    """A copy in which text that would be read as a formula starts with an apostrophe.

    >>> defused(pd.DataFrame({"=a": ["=1+1", "-3.5", "-x", "b"]})).to_dict("list")
    {"'=a": ["'=1+1", '-3.5', "'-x", 'b']}
    """
    result = table.copy(deep=False)
    for position, kind in enumerate(table.dtypes):
        if kind.kind == "O":
            result.isetitem(position, _defused(table.iloc[:, position]))
    return result.set_axis(_defused(table.columns.to_series()).tolist(), axis=1)


def _defused(column: pd.Series) -> pd.Series:
    texts = column.astype(TEXT).fillna("")
    is_formula = texts.str.match(r"\s*[=@+\-]") & ~texts.str.fullmatch(
        rf"\s*(?:{NUMBER}\s*%?|[+-])\s*"
    )
    return texts.where(~is_formula, "'" + texts) if is_formula.any() else column


def check_format(suffix: str, n_rows: int = 0) -> None:
    """Refuse a kind of file that cannot be written, or cannot hold the rows."""
    if suffix.lower() not in SUFFIXES:
        raise InputError(
            f"Cannot write a {suffix!r} file. End its name with one of {', '.join(SUFFIXES)}."
        )
    if suffix.lower() == ".xlsx" and n_rows > _MOST_SHEET_ROWS:
        raise InputError(f"{n_rows:,} rows do not fit on a sheet. Write .csv or .parquet.")


def write_chunks(chunks: Iterable[pd.DataFrame], file: BinaryIO, suffix: str) -> Iterator[int]:
    """Write a table that comes in parts, and yield the number of rows after each write."""
    suffix = suffix.lower()
    if suffix in (".parquet", ".xlsx"):
        whole = pd.concat(chunks)
        (_write_parquet if suffix == ".parquet" else _write_sheet)(whole, file)
        yield len(whole)
        return
    for number, chunk in enumerate(chunks):
        if suffix == ".jsonl":
            text = chunk.to_json(
                orient="records", lines=True, date_format="iso", double_precision=15
            )
        else:
            delimiter = "\t" if suffix == ".tsv" else ","
            text = defused(chunk).to_csv(
                sep=delimiter, index=False, header=not number, lineterminator="\n"
            )
        file.write(text.encode(errors="replace"))
        yield len(chunk)


def _write_parquet(table: pd.DataFrame, file: BinaryIO) -> None:
    mixed = [name for name, cells in table.items() if "mixed" in pd.api.types.infer_dtype(cells)]
    table.astype(dict.fromkeys(mixed, TEXT)).to_parquet(file, index=False)


def _write_sheet(table: pd.DataFrame, file: BinaryIO) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return None
        if isinstance(value, int | float) or (isinstance(value, pd.Timestamp) and not value.tz):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", str(value)))
        text.data_type = "s"
        return text

    for row in (table.columns, *table.astype(object).itertuples(index=False)):
        sheet.append([cell(value) for value in row])
    book.save(file)
