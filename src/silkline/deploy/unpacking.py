"""On the server: the files of the active egg, put where its crawl lives.

A crawl has one folder for all versions of its egg. So the store and what the sinks write stay in place,
and a new version is no different from an edit of the crawl file.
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
from silkline.deploy.egg import CRAWLS_FOLDER, PACKAGE, REFUSAL
from silkline.deploy.secrets import Secrets
from silkline.errors import SilklineError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.yaml_source import YamlSource


@contextmanager
def unpacked() -> Iterator[Path]:
    """The crawl file. Other jobs wait until the block ends, so that none of them reads a mix of two versions."""
    folder = _crawls_folder() / _manifest()["name"]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".unpacking.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield _unpack(folder)


def check_upload() -> None:
    """Exits with the reason if a job could not start here, say for want of a variable. Leaves the crawl alone."""
    crawls = _crawls_folder()
    try:
        crawls.mkdir(parents=True, exist_ok=True)
        # Scrapyd takes each line of standard output for a spider's name, and plugins may print.
        with TemporaryDirectory(prefix=".check-", dir=crawls) as scratch, redirect_stdout(sys.stderr):
            problem = _problem(_unpack(Path(scratch)))
    except OSError as error:
        problem = f"{crawls} cannot be written: {error.strerror}. Set SILKLINE_HOME to a folder that can."
    if problem:
        sys.exit(REFUSAL + problem)


def _problem(path: Path) -> str | None:
    secrets = Secrets(YamlSource(path))
    secrets.hide_in_logs()
    try:
        require_all_parts(CrawlFile(path))
    except SilklineError as error:
        return secrets.hidden_in(" ".join(str(error).splitlines())).replace(f"{path.parent}{os.sep}", "")
    return None


def _unpack(folder: Path) -> Path:
    manifest, listing, partial = _manifest(), folder / ".unpacked.json", folder / ".unpacking"
    earlier = json.loads(listing.read_text()) if listing.exists() else []
    for name in set(earlier) - set(manifest["files"]):  # a module that was dropped must not be found any more
        (folder / name).unlink(missing_ok=True)
    # Each file appears whole, since a running job or `silkline status` may be reading it.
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
