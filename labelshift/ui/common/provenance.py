"""Where a bundle's data and model came from."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from labelshift.data.bundle import Bundle
from labelshift.ui.common.text import literal

_FACTS = {
    "description": "Data",
    "credit": "Credit",
    "licence": "Licence",
    "url": "Source",
    "split": "Split",
    "training": "Training",
}
_TITLES = ("dataset", "model", "synthetic")


def show_provenance(bundle: Bundle) -> None:
    """The main facts, with the rest of the record one click away."""
    record = bundle.provenance
    if not record:
        st.write("This bundle does not say where it came from.")
    show_facts(record)
    rest = {key: value for key, value in record.items() if key not in (*_FACTS, *_TITLES)}
    if rest:
        with st.expander("How it was built"):
            st.text("\n".join(f"{key.replace('_', ' ')}: {value}" for key, value in rest.items()))


def show_facts(record: Mapping[str, Any]) -> None:
    """The main facts of a provenance."""
    facts = {label: record[key] for key, label in _FACTS.items() if key in record}
    st.markdown("\n".join(f"- **{label}:** {literal(fact)}" for label, fact in facts.items()))
