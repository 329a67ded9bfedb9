"""`labelshift list`."""

from pathlib import Path
from typing import Any

import click

from labelshift.cli.output import json_option, print_json, print_table
from labelshift.data.bundle_file import read_bundle
from labelshift.data.catalog import bundle_paths
from labelshift.errors import InputError


@click.command("list")
@json_option
def command(as_json: bool) -> None:
    """Show the bundles on this machine, with their accuracy on the test rows."""
    entries = [_entry(bundle_id, path) for bundle_id, path in bundle_paths().items()]
    if as_json:
        print_json({"bundles": entries})
        return
    rows = [
        (e["id"], str(e["n_classes"]), f"{e['accuracy']:.2%}", "synthetic" * e["synthetic"])
        if e["available"]
        else (e["id"], "", "", e["problem"])
        for e in entries
    ]
    print_table(("Bundle", "Classes", "Accuracy", "Note"), rows, ("Classes", "Accuracy"))


def _entry(bundle_id: str, path: Path) -> dict[str, Any]:
    try:
        bundle = read_bundle(path, bundle_id)
    except InputError as error:
        unknown = dict.fromkeys(("n_classes", "accuracy", "synthetic"))
        return {"id": bundle_id, **unknown, "available": False, "problem": str(error)}
    return {
        "id": bundle_id,
        "n_classes": bundle.n_classes,
        "accuracy": bundle.accuracy,
        "synthetic": bool(bundle.provenance.get("synthetic")),
        "available": True,
    }
