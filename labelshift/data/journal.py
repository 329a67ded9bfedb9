"""A dictionary of numbers that is appended to a file, so that interrupted work can resume."""

import json
from collections import UserDict
from contextlib import suppress
from pathlib import Path

from labelshift.data.files import writing_to

FORMAT_VERSION = 1


class Journal(UserDict[str, float]):
    """Each entry is on disk as soon as it is set. A line that was cut short is ignored."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        for line in path.read_bytes().splitlines() if path.is_file() else ():
            with suppress(ValueError, TypeError, KeyError):
                if (entry := json.loads(line))["version"] == FORMAT_VERSION:
                    self.data[entry["key"]] = float(entry["value"])

    def __setitem__(self, key: str, value: float) -> None:
        with writing_to(self.path), self.path.open("a") as file:
            file.write("\n" + json.dumps({"version": FORMAT_VERSION, "key": key, "value": value}))
        self.data[key] = value
