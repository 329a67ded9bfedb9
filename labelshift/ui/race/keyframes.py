"""The shift's exact values: a table of keyframes, and the trajectory file."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from labelshift.errors import InputError
from labelshift.experiment.streams.trajectory import (
    INTERPOLATIONS,
    Trajectory,
    decode_trajectory,
    parse_trajectory,
)
from labelshift.ui.common import dialogs
from labelshift.ui.common.charts import offer_trajectory
from labelshift.ui.common.text import show_error
from labelshift.ui.race.drawing import rebalanced
from labelshift.ui.race.editor import current_trajectory
from labelshift.ui.race.edits import adopt
from labelshift.ui.session import current


@st.dialog("Keyframes", width="large", on_dismiss=dialogs.close)
def show_table() -> None:
    """Type, add and delete keyframes."""
    deployment = current().deployment()
    trajectory = current_trajectory(deployment)
    st.caption(
        "Time is a fraction of the pattern, from 0 to 1. Shares that you type stay as typed, and "
        "the others in their row rescale. Arrow keys move between cells, and Enter edits one."
    )
    fraction: dict[str, Any] = {"min_value": 0.0, "max_value": 1.0, "format": "%.4f", "step": 1e-9}
    columns = {
        "time": st.column_config.NumberColumn("Time", required=True, pinned=True, **fraction),
        "then": st.column_config.SelectboxColumn("Then", options=INTERPOLATIONS, default="linear"),
    } | {
        f"share {k}": st.column_config.NumberColumn(name, **fraction)
        for k, name in enumerate(deployment.bundle.class_names)
    }
    with st.form("keyframes", border=False):
        edited = st.data_editor(
            as_table(trajectory), column_config=columns, num_rows="dynamic", hide_index=True
        )
        submitted = st.form_submit_button("Apply", type="primary")
    if submitted:
        _adopt_and_close(lambda: from_table(edited, trajectory))


@st.dialog("Trajectory file", on_dismiss=dialogs.close)
def show_file() -> None:
    """Download the shift as JSON, or upload one."""
    deployment = current().deployment()
    st.write("The file holds the shift alone. `labelshift race --shift FILE` runs it.")
    offer_trajectory(current_trajectory(deployment))
    upload = st.file_uploader("Or open one", type="json", max_upload_size=20)
    if upload is not None:
        _adopt_and_close(lambda: decode_trajectory(upload.getvalue(), upload.name))


def _adopt_and_close(read: Callable[[], Trajectory]) -> None:
    try:
        adopt(current(), read())
    except InputError as error:
        show_error(error)
    else:
        dialogs.close()
        st.rerun()


def as_table(trajectory: Trajectory) -> pd.DataFrame:
    """One row per keyframe."""
    shares = {f"share {k}": column for k, column in enumerate(np.array(trajectory.priors).T)}
    return pd.DataFrame({"time": trajectory.times, "then": trajectory.interpolation} | shares)


def from_table(table: pd.DataFrame, before: Trajectory) -> Trajectory:
    """The edited table, in order of time. Its index says which rows were there before."""
    table = table.dropna(subset="time").sort_values("time")
    if table.empty:
        raise InputError("The table has no keyframe. Keep at least one, at time 0.")
    earlier = dict(enumerate(np.array(before.priors)))
    shares = table.drop(columns=["time", "then"]).to_numpy(dtype=float, na_value=np.nan)
    return parse_trajectory(
        {
            "times": table["time"].to_numpy(dtype=float),
            "priors": [
                rebalanced(row, earlier.get(index))
                for index, row in zip(table.index, shares, strict=True)
            ],
            "interpolation": table["then"].fillna("linear").tolist(),
            "repeat": before.repeat,
        }
    )
