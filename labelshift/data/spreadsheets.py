"""Tables that a spreadsheet opens without running any of their text."""

import pandas as pd

# A sign that only starts a number is harmless, and must stay as it is.
_FORMULA = r"^(?=\s*[=@]|[\t\r]|\s*[+-](?![\d.,]+(?:[eE][+-]?\d+)?%?\s*$|\s*$))"


def defused(table: pd.DataFrame) -> pd.DataFrame:
    """A copy in which text that would be read as a formula starts with an apostrophe.

    >>> defused(pd.DataFrame({"=a": ["=1+1", "-3.5", "-x", "b"]})).to_dict("list")
    {"'=a": ["'=1+1", '-3.5', "'-x", 'b']}
    """
    result = table.copy(deep=False)
    for position, kind in enumerate(table.dtypes):
        if kind.kind == "O":
            result.isetitem(position, _defused(table.iloc[:, position]))
    return result.set_axis(_defused(table.columns.to_series().astype(str)).tolist(), axis=1)


def _defused(column: pd.Series) -> pd.Series:
    texts = column.astype("string")
    suspect = texts.str.match(r"\s*[=@+\-\t\r]").fillna(False).to_numpy(bool)
    if not suspect.any():
        return column
    values = column.to_numpy(object, copy=True)
    values[suspect] = texts[suspect].astype(object).str.replace(_FORMULA, "'", regex=True)
    return pd.Series(values, index=column.index, dtype=object)
