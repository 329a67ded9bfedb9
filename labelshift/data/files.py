"""Checking a destination, and writing a file so that a failure leaves no partial file."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from labelshift.errors import InputError


def check_writable(path: Path) -> None:
    """Refuse a destination that cannot be written, before any long work is spent on it."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a writable folder. Choose another.")


def check_apart(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse a destination that is one of the inputs, even under another name such as a link."""
    for source in inputs:
        if output.exists() and source.exists() and output.samefile(source):
            raise InputError(f"{output} is an input, and would be lost. Write to another file.")


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Make the file's folder, and report a failure to write as an `InputError`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


@contextmanager
def replace_whole(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file, which replaces `path` only if the block finishes without an error."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.part")
    try:
        with writing_to(path):
            with draft.open("wb") as file:
                yield file
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
