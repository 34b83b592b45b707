"""The two forms that the benchmarks' data sets come in."""

import bz2
import json
import lzma
import tarfile
from collections.abc import Iterator
from pathlib import Path


def rows_in(path: Path) -> Iterator[dict]:
    """Of a *.jsonl.xz or *.jsonl.bz2 file."""
    with (bz2 if path.suffix == ".bz2" else lzma).open(path, "rt", encoding="utf-8") as file:
        yield from map(json.loads, file)


def files_in(path: Path) -> Iterator[tuple[Path, bytes]]:
    """Of a tar archive."""
    with tarfile.open(path) as archive:
        for member in archive:
            if file := archive.extractfile(member):
                yield Path(member.name), file.read()
