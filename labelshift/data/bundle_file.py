"""The bundle file: an `.npz` archive without pickles."""

import json
import lzma
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelshift.data.bundle import Bundle, make_bundle
from labelshift.data.files import replace_whole
from labelshift.errors import InputError

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 2 * 1024**3

_REQUIRED = ("val_logits", "val_labels", "test_logits", "test_labels")
_OPTIONAL = ("train_prior", "class_names", "test_times", "provenance")
# What zipfile, its decompressors and NumPy's header parser raise on broken bytes.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    tokenize.TokenError,
    EOFError,
    MemoryError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    ValueError,
)


def read_bundle(path: Path, bundle_id: str) -> Bundle:
    """Open a bundle file. Whatever is wrong with it raises `InputError`."""
    try:
        with _open_archive(path) as archive:
            arrays = _read_arrays(archive)
        names, provenance = arrays.pop("class_names", None), arrays.pop("provenance", None)
        return make_bundle(
            bundle_id,
            class_names=None if names is None else _texts("class_names", names),
            provenance=None if provenance is None else _provenance(provenance),
            **arrays,
        )
    except InputError as error:
        raise InputError(f"Cannot use the bundle {path.name}. {error}") from error


def write_bundle(bundle: Bundle, path: Path) -> None:
    """Save a bundle. An earlier file at `path` stays whole if this fails."""
    arrays: dict[str, Any] = {name: getattr(bundle, name) for name in _REQUIRED + _OPTIONAL}
    arrays.update(provenance=json.dumps(bundle.provenance), format_version=FORMAT_VERSION)
    present = {name: value for name, value in arrays.items() if value is not None}
    with replace_whole(path) as file:
        np.savez_compressed(file, allow_pickle=False, **present)


@contextmanager
def _open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except InputError:
        raise
    except (PermissionError, IsADirectoryError, FileNotFoundError) as error:
        raise InputError(f"{error.strerror}. Give the path of a readable .npz file.") from error
    except _DAMAGE as error:
        raise InputError(
            f"The file is damaged, or is not an .npz archive ({error}). "
            "Copy or build it again; numpy.savez writes the format."
        ) from error


def _read_arrays(archive: zipfile.ZipFile) -> dict[str, NDArray[Any]]:
    members = {info.filename.removesuffix(".npy"): info for info in archive.infolist()}
    wanted = [name for name in ("format_version", *_REQUIRED, *_OPTIONAL) if name in members]
    if sum(members[name].file_size for name in wanted) > MAX_UNPACKED_BYTES:
        raise InputError(f"It unpacks to over {MAX_UNPACKED_BYTES // 1024**3} GB. Use fewer rows.")
    arrays = {}
    for name in wanted:
        with archive.open(members[name]) as member:
            try:
                arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                raise InputError(
                    f"{name} is stored as a pickle, which could run code and is never opened. "
                    "Save numbers as numbers, and text as numpy.array(text, dtype=str)."
                ) from error
        if name == "format_version":
            _check_version(arrays.pop(name))
    if missing := [name for name in _REQUIRED if name not in arrays]:
        raise InputError(f"It lacks {', '.join(missing)}. Save all of {', '.join(_REQUIRED)}.")
    return arrays


def _check_version(version: NDArray[Any]) -> None:
    if version.ravel().tolist() != [FORMAT_VERSION]:
        raise InputError(
            f"Its format_version is {version}, and this release reads version {FORMAT_VERSION}. "
            "Upgrade labelshift."
        )


def _texts(name: str, array: NDArray[Any]) -> list[str]:
    try:
        return [v.decode() if isinstance(v, bytes) else str(v) for v in array.ravel().tolist()]
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not UTF-8. Save it as an array of str.") from error


def _provenance(array: NDArray[Any]) -> dict[str, Any]:
    try:
        parsed = json.loads("".join(_texts("provenance", array)))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(
            f"provenance is not JSON text ({error}). Write it with json.dumps, or leave it out."
        ) from error
    return parsed if isinstance(parsed, dict) else {"note": parsed}
