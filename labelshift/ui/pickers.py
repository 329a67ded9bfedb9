"""The choices that every page shares: dataset, model and calibration."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from labelshift.data.catalog import bundle_paths
from labelshift.errors import InputError
from labelshift.ui import state, widgets
from labelshift.ui.visit import load

CALIBRATIONS = {"none": "None", "temperature": "Temperature", "bcts": "Temperature and bias"}


def show_pickers() -> None:
    """Three select boxes."""
    current = state.experiment().bundle_id
    datasets: dict[str, list[str]] = {}
    for bundle_id in dict.fromkeys([*bundle_paths(), current]):
        datasets.setdefault(bundle_id.partition("/")[0], []).append(bundle_id)
    dataset = current.partition("/")[0]
    last_used = st.session_state.setdefault("last_model", {})
    last_used[dataset] = current
    widgets.selectbox(
        "Dataset",
        list(datasets),
        format_func=distinct_labels(
            {name: dataset_title(ids[0]) for name, ids in datasets.items()}
        ).__getitem__,
        **state.widget(
            "dataset",
            dataset,
            lambda new: state.visit().choose_bundle(last_used.get(new, datasets[new][0])),
        ),
    )
    widgets.selectbox(
        "Model",
        datasets[dataset],
        format_func=distinct_labels(
            {name: model_title(name) for name in datasets[dataset]}
        ).__getitem__,
        **state.widget(f"model-{dataset}", current, state.visit().choose_bundle),
    )
    widgets.selectbox(
        "Calibration",
        list(CALIBRATIONS),
        format_func=CALIBRATIONS.__getitem__,
        help="Reweighting trusts the model's probabilities, so they are first fitted to the "
        "validation rows: by one temperature, or by a temperature and a bias for each class.",
        **state.setting("calibration"),
    )


def bundle_title(bundle_id: str) -> str:
    """The dataset's name with the model's."""
    return f"{dataset_title(bundle_id)} · {model_title(bundle_id)}"


def dataset_title(bundle_id: str) -> str:
    """The dataset's name, which says so if it is synthetic."""
    provenance = _provenance(bundle_id)
    title = str(provenance.get("dataset", bundle_id.partition("/")[0]))
    return f"{title} (synthetic)" if provenance.get("synthetic") else title


def model_title(bundle_id: str) -> str:
    """The model's name."""
    title = str(_provenance(bundle_id).get("model", bundle_id.partition("/")[2]))
    return f"{title} (built here)" if bundle_id.endswith("-local") else title


def _provenance(bundle_id: str) -> Mapping[str, Any]:
    try:
        return load(bundle_id).provenance
    except InputError:
        return {}  # The page says what is wrong with the bundle once it is chosen.


def distinct_labels(titles: dict[str, str]) -> dict[str, str]:
    """A select box tells its options apart by their labels, so equal titles get their ids."""
    taken = list(titles.values())
    return {key: t if taken.count(t) == 1 else f"{t} ({key})" for key, t in titles.items()}
