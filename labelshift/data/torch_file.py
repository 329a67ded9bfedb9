"""Reading arrays from a file that `torch.save` wrote, without torch.

Such a file is a pickle. Use this only on a published file whose hash has been checked, and never on
a user's file: the allow-list stops a pickle from importing code, but not from misusing NumPy.

The pickle refers to each tensor's storage by a key, and the storage's bytes are kept outside it.
Since torch 1.6 the file is a zip archive, with the members `data.pkl` and `data/KEY`. Before that,
it was five pickles in a row (three headers, the content and the keys), followed by the storages.
"""

import codecs
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from labelshift.errors import InputError


def read_torch_file(path: Path) -> Any:
    """The saved object, with a NumPy array in place of each tensor."""
    storages: dict[str, NDArray[Any]] = {}
    with path.open("rb") as file:
        if file.peek(2).startswith(b"PK"):
            root = next(zipfile.Path(file).iterdir())
            with (root / "data.pkl").open("rb") as member:
                content = _Unpickler(member, storages).load()
            for key, storage in storages.items():
                storage[:] = np.frombuffer((root / "data" / key).read_bytes(), storage.dtype)
        else:
            *_headers, content, keys = (_Unpickler(file, storages).load() for _ in range(5))
            for storage in (storages[key] for key in keys):
                # The first 8 bytes repeat the storage's length.
                storage[:] = np.frombuffer(file.read(8 + storage.nbytes), storage.dtype, offset=8)
    return content


def _tensor(
    storage: NDArray[Any], offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *_: Any
) -> NDArray[Any]:
    """A view of the storage, which is filled later. The other arguments are about gradients."""
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, offset * size, [n * size for n in strides])


_ALLOWED = {
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch.FloatStorage": "<f4",
    "torch.DoubleStorage": "<f8",
    "torch.IntStorage": "<i4",
    "torch.LongStorage": "<i8",
    "collections.OrderedDict": OrderedDict,
    "numpy.ndarray": np.ndarray,
    "numpy.dtype": np.dtype,
    # The function that rebuilds an array, under its name in NumPy 1. It is private in NumPy 2.
    "numpy.core.multiarray._reconstruct": np.empty(0).__reduce__()[0],
    # Pickle's protocol 2 writes bytes as text to be encoded.
    "_codecs.encode": codecs.encode,
}


class _Unpickler(pickle.Unpickler):
    """Builds only what `_ALLOWED` lists, and adds an unfilled array to `storages` for each key."""

    def __init__(self, file: IO[bytes], storages: dict[str, NDArray[Any]]) -> None:
        super().__init__(file)
        self._storages = storages

    def find_class(self, module: str, name: str) -> Any:
        if (wanted := f"{module}.{name}".replace("numpy._core.", "numpy.core.")) not in _ALLOWED:
            raise InputError(
                f"The published file holds {wanted}, and only plain arrays and tensors are opened. "
                "Choose another bundle, or upgrade labelshift."
            )
        return _ALLOWED[wanted]

    def persistent_load(self, pid: Any) -> NDArray[Any]:
        _kind, dtype, key, _device, length, *_ = pid
        return self._storages.setdefault(key, np.empty(length, dtype))
