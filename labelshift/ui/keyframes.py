"""The shift's exact values: a table of keyframes, and the trajectory file."""

import json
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
from labelshift.ui import dialogs, state
from labelshift.ui.drawing import rebalanced
from labelshift.ui.editor import current_trajectory
from labelshift.ui.recipes import TRAJECTORY_FILE
from labelshift.ui.text import show_error


@st.dialog("Keyframes", width="large", on_dismiss=dialogs.close)
def show_table() -> None:
    """Type, add and delete keyframes."""
    deployment = state.deployment()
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
        try:
            state.visit().adopt(from_table(edited, trajectory))
        except InputError as error:
            show_error(error)
        else:
            dialogs.close()
            st.rerun()


@st.dialog("Trajectory file", on_dismiss=dialogs.close)
def show_file() -> None:
    """Download the shift as JSON, or upload one."""
    deployment = state.deployment()
    st.write("The file holds the shift alone. `labelshift race --shift FILE` runs it.")
    offer_trajectory(current_trajectory(deployment))
    upload = st.file_uploader("Or open one", type="json", max_upload_size=20)
    if upload is not None:
        try:
            state.visit().adopt(decode_trajectory(upload.getvalue(), upload.name))
        except InputError as error:
            show_error(error)
        else:
            dialogs.close()
            st.rerun()


def offer_trajectory(trajectory: Trajectory) -> None:
    """A button for the trajectory's file."""
    st.download_button(
        f"Download {TRAJECTORY_FILE}",
        json.dumps(trajectory.document()) + "\n",
        TRAJECTORY_FILE,
        "application/json",
        icon=":material/download:",
        on_click="ignore",
    )


def as_table(trajectory: Trajectory) -> pd.DataFrame:
    """One row a keyframe."""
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
