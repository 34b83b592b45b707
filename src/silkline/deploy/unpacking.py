"""Unpacks the active egg into its crawl's folder on the server.

All versions of an egg share one folder, so the store and the sinks' output stay in place,
and a new version behaves like an edit of the crawl file.
"""

import fcntl
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from silkline.crawl.preflight import require_all_parts
from silkline.deploy.egg import CRAWLS_FOLDER, PACKAGE, REFUSAL_PREFIX
from silkline.deploy.secrets import Secrets
from silkline.errors import SilklineError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.yaml_source import YamlSource


@contextmanager
def unpacked() -> Iterator[Path]:
    """Unpack the egg, and yield the path of its crawl file.

    A lock is held until the block ends, so that no job reads a mix of two versions.
    """
    folder = _crawls_folder() / _manifest()["name"]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".unpacking.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield _unpack(folder)


def check_upload() -> None:
    """Exit with the reason if a job could not start on this server, for example because a variable is unset.

    The check runs in a temporary folder, and does not touch the deployed crawl.
    """
    crawls = _crawls_folder()
    try:
        crawls.mkdir(parents=True, exist_ok=True)
        # Scrapyd takes each line of standard output for a spider's name, and plugins may print.
        with TemporaryDirectory(prefix=".check-", dir=crawls) as scratch, redirect_stdout(sys.stderr):
            problem = _problem(_unpack(Path(scratch)))
    except OSError as error:
        problem = f"{crawls} cannot be written: {error.strerror}. Set SILKLINE_HOME to a folder that can."
    if problem:
        sys.exit(REFUSAL_PREFIX + problem)


def _problem(path: Path) -> str | None:
    secrets = Secrets(YamlSource(path))
    secrets.hide_in_logs()
    try:
        require_all_parts(CrawlFile(path))
    except SilklineError as error:
        return secrets.redact(" ".join(str(error).splitlines())).replace(f"{path.parent}{os.sep}", "")
    return None


def _unpack(folder: Path) -> Path:
    manifest, listing, partial = _manifest(), folder / ".unpacked.json", folder / ".unpacking"
    earlier = json.loads(listing.read_text()) if listing.exists() else []
    for name in set(earlier) - set(manifest["files"]):  # a removed module must not stay importable
        (folder / name).unlink(missing_ok=True)
    # Replace each file atomically, because a running job or `silkline status` may be reading it.
    partial.write_text(json.dumps(manifest["files"]))
    partial.replace(listing)
    for name in manifest["files"]:
        with resources.files(PACKAGE).joinpath(f"files/{name}").open("rb") as packed, partial.open("wb") as copy:
            shutil.copyfileobj(packed, copy)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        partial.replace(folder / name)
    return folder / str(manifest["crawl_file"])


def _manifest() -> Any:
    return json.loads(resources.files(PACKAGE).joinpath("manifest.json").read_text())


def _crawls_folder() -> Path:
    return Path(os.environ.get("SILKLINE_HOME", "")).absolute() / CRAWLS_FOLDER
