"""Fetching a pinned file from its host, or from `LABELSHIFT_MIRROR`."""

import hashlib
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlsplit
from urllib.request import url2pathname

from labelshift.data.files import replace_whole
from labelshift.errors import InputError

_CONNECT_SECONDS, _SILENCE_SECONDS = 5, 30
_CHUNK_BYTES = 64 * 1024
# Some sizes are estimates. A reply this many times too long is not the file, so it is cut off.
_SIZE_TOLERANCE = 10


@dataclass(frozen=True)
class Remote:
    """A file whose `digest` is `sha256:HEX`, or `git:HEX` for the id of a git blob."""

    url: str
    n_bytes: int
    digest: str

    @property
    def name(self) -> str:
        """The last part of its address."""
        return self.url.rpartition("/")[2]

    def matches(self, path: Path) -> bool:
        """Whether this is the very file."""
        kind, _, expected = self.digest.partition(":")
        with path.open("rb") as file:
            header = b"blob %d\0" % os.fstat(file.fileno()).st_size
            start = hashlib.sha1(header) if kind == "git" else hashlib.sha256()
            return hashlib.file_digest(file, lambda: start).hexdigest() == expected


def download(remote: Remote, path: Path, progress: Callable[[float], None]) -> Path:
    """Make `path` the verified file. It is never seen half written, even with two at work."""
    if not (path.is_file() and remote.matches(path)):
        place = _place(remote.url)
        with replace_whole(path) as file:
            if isinstance(place, Path):
                _copy(place, file, remote)
            else:
                _receive(place, file, _Meter(remote, progress))
            file.flush()
            if not remote.matches(Path(file.name)):
                raise InputError(_not_the_file(remote))
    progress(1.0)
    return path


def _place(url: str) -> str | Path:
    """A mirror replaces the host, and keeps the path below it."""
    mirror, below = os.environ.get("LABELSHIFT_MIRROR", "").strip(), urlsplit(url).path.lstrip("/")
    if not mirror:
        return url
    if mirror.lower().startswith(("http://", "https://")):
        return f"{mirror.rstrip('/')}/{below}"
    folder = url2pathname(urlsplit(mirror).path) if mirror.startswith("file://") else mirror
    return Path(folder).expanduser() / below


def _copy(source: Path, file: BinaryIO, remote: Remote) -> None:
    try:
        original = source.open("rb")
    except OSError as error:
        raise InputError(
            f"Cannot read {remote.name} from the mirror: {error.strerror}. Copy {remote.url} to "
            "the same path below LABELSHIFT_MIRROR, or unset that."
        ) from error
    with original:
        shutil.copyfileobj(original, file)


def _receive(url: str, file: BinaryIO, meter: "_Meter") -> None:
    import pooch
    import requests

    downloader = pooch.HTTPDownloader(
        progressbar=meter, chunk_size=_CHUNK_BYTES, timeout=(_CONNECT_SECONDS, _SILENCE_SECONDS)
    )
    try:
        downloader(url, file, None)
    except requests.RequestException as error:
        if isinstance(error, requests.HTTPError) and error.response is not None:
            cause = f"it answers {error.response.status_code} for this file"
        elif isinstance(error, requests.Timeout):
            cause = "it does not answer in time"
        else:
            cause = "the connection broke off" if file.tell() else "it cannot be reached"
        # A mirror's address may hold a password, which has no place in a message.
        host = url.split("/")[2].rpartition("@")[2]
        raise InputError(
            f"Cannot download {meter.remote.name} from {host}: {cause}. Check the connection, or "
            "set LABELSHIFT_MIRROR to a folder or address with a copy. The shipped bundles need "
            "no network."
        ) from error


def _not_the_file(remote: Remote) -> str:
    return (
        f"The {remote.name} that arrived does not have the expected hash, so it was discarded "
        "unopened. Try again; if LABELSHIFT_MIRROR is set, replace its copy."
    )


class _Meter:
    """What pooch expects of a progress bar."""

    def __init__(self, remote: Remote, progress: Callable[[float], None]) -> None:
        self.remote, self.total = remote, 0
        self._progress, self._received = progress, 0

    def update(self, n_bytes: int) -> None:
        self._received += n_bytes
        if self._received > _SIZE_TOLERANCE * self.remote.n_bytes + _CHUNK_BYTES:
            raise InputError(_not_the_file(self.remote))
        if n_bytes:
            self._progress(min(self._received / (self.total or self.remote.n_bytes), 1.0))

    def reset(self) -> None:
        """Pooch fills the bar anew at the end, which must not count twice."""
        self._received = 0

    close = reset
