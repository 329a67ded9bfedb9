"""The choices that every page shares: dataset, model and calibration."""

import zlib
from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from labelshift.data.published import PUBLISHED
from labelshift.errors import InputError
from labelshift.plots.style import CALIBRATIONS
from labelshift.ui import state, widgets
from labelshift.ui.visit import needs_download

_DOWNLOAD = "↓ "


def show_pickers() -> None:
    """Three select boxes."""
    visit, present = state.visit(), state.visit().bundle_ids()
    current = visit.chosen_id
    datasets: dict[str, list[str]] = {}
    for bundle_id in dict.fromkeys([*present, *PUBLISHED, current]):
        datasets.setdefault(bundle_id.partition("/")[0], []).append(bundle_id)
    dataset = current.partition("/")[0]
    last_used = st.session_state.setdefault("last_model", {})
    last_used[dataset] = current
    _pick(
        "Dataset",
        {
            name: _DOWNLOAD * all(map(needs_download, ids)) + dataset_title(ids[0])
            for name, ids in datasets.items()
        },
        dataset,
        lambda new: visit.choose_bundle(last_used.get(new, datasets[new][0])),
    )
    models = {
        name: _DOWNLOAD * needs_download(name) + model_title(name) for name in datasets[dataset]
    }
    _pick("Model", models, current, visit.choose_bundle)
    widgets.selectbox(
        "Calibration",
        list(CALIBRATIONS),
        format_func=CALIBRATIONS.__getitem__,
        help="Reweighting trusts the model's probabilities, so they are first fitted to the "
        "validation rows: by one temperature, or by a temperature and a bias for each class.",
        **state.setting("calibration"),
    )


def _pick(label: str, titles: dict[str, str], value: str, apply: Callable[[str], None]) -> None:
    labels = distinct_labels(titles)
    widgets.selectbox(
        label,
        list(labels),
        format_func=labels.__getitem__,
        help=f"{_DOWNLOAD}marks published predictions, which take one download."
        if label == "Dataset"
        else None,
        **state.widget(f"{label}-{zlib.crc32(repr(labels).encode())}", value, apply),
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
        return state.visit().load(bundle_id).provenance
    except InputError:
        # The page says what is missing or wrong once the bundle is chosen.
        return PUBLISHED[bundle_id].provenance if bundle_id in PUBLISHED else {}


def distinct_labels(titles: dict[str, str]) -> dict[str, str]:
    """A select box tells its options apart by their labels, so equal titles get their ids."""
    taken = list(titles.values())
    return {key: t if taken.count(t) == 1 else f"{t} ({key})" for key, t in titles.items()}
