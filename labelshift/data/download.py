"""Fetching a pinned file from its host, or from `LABELSHIFT_MIRROR`."""

import hashlib
import os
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
# Some sizes are estimates, so a download is stopped only at this many times the expected size.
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
        """Whether the file at `path` has the expected hash."""
        kind, _, expected = self.digest.partition(":")
        with path.open("rb") as file:
            header = b"blob %d\0" % os.fstat(file.fileno()).st_size
            start = hashlib.sha1(header) if kind == "git" else hashlib.sha256()
            return hashlib.file_digest(file, lambda: start).hexdigest() == expected


def download(remote: Remote, path: Path, progress: Callable[[float], None]) -> Path:
    """Download and verify the file, unless `path` holds it already.

    A partly written file never appears at `path`, even if two downloads run at once.
    """
    if not (path.is_file() and remote.matches(path)):
        location = _location(remote.url)
        with replace_whole(path) as file:
            if isinstance(location, Path):
                file.write(_read_copy(location, remote))
            else:
                _receive(location, file, remote, progress)
            file.flush()
            if not remote.matches(Path(file.name)):
                raise InputError(
                    f"The downloaded {remote.name} does not have the expected hash, so it was "
                    "discarded unopened. Try again; if LABELSHIFT_MIRROR is set, replace its copy."
                )
    progress(1.0)
    return path


def _location(url: str) -> str | Path:
    """Where to get the file. A mirror replaces the URL's host, and the URL's path is kept."""
    mirror, below = os.environ.get("LABELSHIFT_MIRROR", "").strip(), urlsplit(url).path.lstrip("/")
    if not mirror:
        return url
    if mirror.lower().startswith(("http://", "https://")):
        return f"{mirror.rstrip('/')}/{below}"
    folder = url2pathname(urlsplit(mirror).path) if mirror.startswith("file://") else mirror
    return Path(folder).expanduser() / below


def _read_copy(source: Path, remote: Remote) -> bytes:
    try:
        return source.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read {remote.name} from the mirror: {error.strerror}. Copy {remote.url} to "
            "the same path below LABELSHIFT_MIRROR, or unset that variable."
        ) from error


def _receive(url: str, file: BinaryIO, remote: Remote, progress: Callable[[float], None]) -> None:
    import requests

    try:
        with requests.get(url, stream=True, timeout=(_CONNECT_SECONDS, _SILENCE_SECONDS)) as reply:
            reply.raise_for_status()
            for chunk in reply.iter_content(_CHUNK_BYTES):
                file.write(chunk)
                if file.tell() > _SIZE_TOLERANCE * remote.n_bytes + _CHUNK_BYTES:
                    return  # The hash check then refuses it.
                progress(min(file.tell() / remote.n_bytes, 1.0))
    except requests.RequestException as error:
        if isinstance(error, requests.HTTPError) and error.response is not None:
            cause = f"it answers {error.response.status_code} for this file"
        elif isinstance(error, requests.Timeout):
            cause = "it does not answer in time"
        else:
            cause = "the connection broke off" if file.tell() else "it cannot be reached"
        # A mirror's address may hold a password, which must not appear in a message.
        host = url.split("/")[2].rpartition("@")[2]
        raise InputError(
            f"Cannot download {remote.name} from {host}: {cause}. Check the connection, or "
            "set LABELSHIFT_MIRROR to a folder or address with a copy. The shipped bundles need "
            "no network."
        ) from error
