"""Copies a crawl's files out of an egg, which Scrapyd leaves zipped, into a folder on the server.

All versions of an egg share one folder, so the store and the sinks' output stay in place,
and a new version behaves like an edit of the crawl file.
"""

import json
import logging
import os
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.resources.abc import Traversable
from pathlib import Path, PurePosixPath

from silkline.errors import UsageError
from silkline.rules.secrets import Secrets
from silkline.rules.yaml_source import YamlSource

logger = logging.getLogger(__name__)

CRAWLS_FOLDER = "silkline-crawls"


def crawls_folder() -> Path:
    return Path(os.environ.get("SILKLINE_HOME", "")).absolute() / CRAWLS_FOLDER


@contextmanager
def on_disk(path: Path) -> Iterator[Path]:
    """Yield a crawl file's path. If it leads into a project's egg, unpack the file's folder and yield the copy's."""
    egg = next((parent for parent in path.parents if parent.is_file() and zipfile.is_zipfile(parent)), None)
    if egg is None:
        yield path
        return
    inner = PurePosixPath(os.path.normpath(path.relative_to(egg)))
    with zipfile.ZipFile(egg) as archive:
        members = [PurePosixPath(name) for name in archive.namelist() if not name.endswith("/")]
        members = [each for each in members if not each.is_absolute() and not {"..", "__pycache__"} & {*each.parts}]
        if inner not in members:
            raise UsageError(
                f"{inner} is not in the project's egg. Add it to package_data in setup.py, and deploy again."
            )
        files = {
            str(member.relative_to(inner.parent)): zipfile.Path(archive, str(member))
            for member in members
            if member.is_relative_to(inner.parent)
        }
        with unpacked_crawl(files, crawls_folder() / inner.parent, inner.name) as copy:
            yield copy


@contextmanager
def unpacked_crawl(files: Mapping[str, Traversable], folder: Path, crawl_file: str) -> Iterator[Path]:
    """Unpack a job's files, keep the crawl file's secrets out of the log, and yield its path.

    A lock is held until the block ends, so that no job reads a mix of two versions.
    """
    import fcntl  # Windows has none, and needs it only here

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".unpacking.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        unpack(files, folder)
        logger.info("The crawl file, for `silkline status` and `silkline export`, is %s", folder / crawl_file)
        Secrets(YamlSource(folder / crawl_file)).hide_in_logs()
        yield folder / crawl_file


def unpack(files: Mapping[str, Traversable], folder: Path) -> None:
    """Copy `files` into `folder` under their names, and delete those that only an earlier version had."""
    listing, partial = folder / ".unpacked.json", folder / ".unpacking"
    earlier = json.loads(listing.read_text()) if listing.exists() else []
    for name in set(earlier) - set(files):  # a removed module must not stay importable
        (folder / name).unlink(missing_ok=True)
    # Replace each file atomically, because a running job or `silkline status` may be reading it.
    partial.write_text(json.dumps(list(files)))
    partial.replace(listing)
    for name, file in files.items():
        with file.open("rb") as packed, partial.open("wb") as copy:
            shutil.copyfileobj(packed, copy)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        partial.replace(folder / name)
