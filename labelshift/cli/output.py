"""What every command shares: tables, JSON and progress."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import click
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table

from labelshift.core.calibration import METHODS
from labelshift.plots.style import written

_Result = TypeVar("_Result")

calibration_option = click.option(
    "--calibration",
    type=click.Choice(METHODS),
    default="temperature",
    help="Fitted on the validation rows.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def print_json(report: Mapping[str, Any]) -> None:
    """Write the one object that standard output holds."""
    click.echo(json.dumps(report, indent=2, allow_nan=False))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[str] = ()
) -> None:
    """Print plain text in columns; those named in `numeric` are set flush right."""
    columns = [
        Column(name, justify="right" if name in numeric else "left", overflow="fold")
        for name in header
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        table.add_row(*row)
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done. The bar shows on a terminal's standard error."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=None)
        yield lambda share: bar.update(task, total=1, completed=share)


def finish(steps: Iterator[_Result | float], description: str) -> _Result:
    """Run work that yields shares done and results, under a progress bar. Returns the last."""
    with progress_bar(description) as progress:
        for step in steps:
            if isinstance(step, float):
                progress(step)
            else:
                result = step
    return result


def print_report(report: dict[str, Any], as_json: bool) -> None:
    """Print named figures, as JSON or as a table of two columns."""
    if as_json:
        print_json(report)
    else:
        rows = [(key.replace("_", " "), written(value)) for key, value in report.items()]
        print_table(("Figure", "Value"), rows)
