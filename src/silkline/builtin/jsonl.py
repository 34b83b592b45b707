"""The page sink `jsonl`."""

import os
from pathlib import Path

from silkline.model.pages import Page
from silkline.text import json_line


class JsonLinesSink:
    """Appends each page to a file, as it is crawled."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def open(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._path.open("a+b")
        if self._file.tell():
            self._file.seek(-1, os.SEEK_END)
            if self._file.read(1) != b"\n":  # a crash truncated the last line, so start a new one
                self._file.write(b"\n")

    def write(self, page: Page) -> None:
        self._file.write(json_line(page.record()).encode())
        self._file.flush()

    def close(self) -> None:
        self._file.close()
