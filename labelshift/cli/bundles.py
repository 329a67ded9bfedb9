"""`labelshift list`."""

from pathlib import Path
from typing import Any

import click

from labelshift.cli.output import json_option, print_json, print_table
from labelshift.data.bundle_file import read_bundle
from labelshift.data.catalog import bundle_paths
from labelshift.data.published import PUBLISHED, Published
from labelshift.errors import InputError


@click.command("list")
@json_option
def command(as_json: bool) -> None:
    """Show the bundles on this machine with their test accuracy, and those to fetch."""
    present = bundle_paths()
    entries = [_entry(bundle_id, path) for bundle_id, path in present.items()]
    entries += [_download(name, entry) for name, entry in PUBLISHED.items() if name not in present]
    if as_json:
        print_json({"bundles": entries})
        return
    rows = [
        (e["id"], str(e["n_classes"]), f"{e['accuracy']:.2%}", "synthetic" * e["synthetic"])
        if e["available"]
        else (e["id"], str(e["n_classes"] or ""), "", e["problem"])
        for e in entries
    ]
    print_table(("Bundle", "Classes", "Accuracy", "Note"), rows, ("Classes", "Accuracy"))


def _entry(bundle_id: str, path: Path) -> dict[str, Any]:
    try:
        bundle = read_bundle(path, bundle_id)
    except InputError as error:
        return _unavailable(bundle_id, str(error))
    return {
        "id": bundle_id,
        "n_classes": bundle.n_classes,
        "accuracy": bundle.accuracy,
        "synthetic": bool(bundle.provenance.get("synthetic")),
        "available": True,
    }


def _download(bundle_id: str, entry: Published) -> dict[str, Any]:
    known = {"n_classes": len(entry.class_names), "synthetic": False}
    problem = f"To download ({entry.size}): labelshift fetch {bundle_id}"
    return _unavailable(bundle_id, problem) | known


def _unavailable(bundle_id: str, problem: str) -> dict[str, Any]:
    unknown = dict.fromkeys(("n_classes", "accuracy", "synthetic"))
    return {"id": bundle_id, **unknown, "available": False, "problem": problem}
