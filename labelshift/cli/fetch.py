"""`labelshift fetch`."""

import click

from labelshift.cli.output import json_option, print_saved, progress_bar
from labelshift.data.bundle_file import read_bundle
from labelshift.data.fetching import fetch
from labelshift.data.published import PUBLISHED

_CHOICES = "\n".join(
    f"{name:<20}{entry.size:>11}  {entry.model}, from {entry.repository}"
    for name, entry in PUBLISHED.items()
)


@click.command("fetch", epilog=f"\b\nThe ids:\n{_CHOICES}")
@click.argument("bundle_id", metavar="ID")
@json_option
def command(bundle_id: str, as_json: bool) -> None:
    """Download published predictions. LABELSHIFT_MIRROR can name a folder or URL with a copy."""
    with progress_bar("Downloading") as progress:
        path = fetch(bundle_id, progress)
    bundle = read_bundle(path, bundle_id)
    print_saved(bundle, path, as_json)
    if not as_json:
        click.echo(f"\nFrom {bundle.provenance.get('url')}")
        click.echo(f"Licence: {bundle.provenance.get('licence')}")
