"""Unpacks the egg of `silkline deploy` on the server, and checks that its crawl can run there."""

import json
import os
import sys
from contextlib import AbstractContextManager, redirect_stdout
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from silkline.crawl.egg_files import crawls_folder, unpack, unpacked_crawl
from silkline.crawl.preflight import require_all_parts
from silkline.crawl.section_checks import spider_class
from silkline.deploy.egg import PACKAGE, REFUSAL_PREFIX
from silkline.errors import SilklineError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.secrets import Secrets
from silkline.rules.yaml_source import YamlSource
from silkline.spiders.focused import FocusedSpider


def unpacked() -> AbstractContextManager[Path]:
    """Unpack the egg into its crawl's folder. The context gives the path of the crawl file."""
    manifest = _manifest()
    return unpacked_crawl(_files(), crawls_folder() / manifest["name"], manifest["crawl_file"])


def check_upload() -> None:
    """Exit with the reason if a job could not start on this server, for example because a variable is unset.

    The check runs in a temporary folder, and does not touch the deployed crawl.
    """
    crawls = crawls_folder()
    try:
        crawls.mkdir(parents=True, exist_ok=True)
        # Scrapyd takes each line of standard output for a spider's name, and plugins may print.
        with TemporaryDirectory(prefix=".check-", dir=crawls) as scratch, redirect_stdout(sys.stderr):
            unpack(_files(), Path(scratch))
            problem = _problem(Path(scratch, _manifest()["crawl_file"]))
    except OSError as error:
        problem = f"{crawls} cannot be written: {error.strerror}. Set SILKLINE_HOME to a folder that can."
    if problem:
        sys.exit(REFUSAL_PREFIX + problem)


def _problem(path: Path) -> str | None:
    secrets = Secrets(YamlSource(path))
    secrets.hide_in_logs()
    try:
        require_all_parts(crawl_file := CrawlFile(path))
        spider_class(crawl_file, FocusedSpider)
    except SilklineError as error:
        return secrets.redact(" ".join(str(error).splitlines())).replace(f"{path.parent}{os.sep}", "")
    return None


def _files() -> dict[str, Traversable]:
    return {name: resources.files(PACKAGE).joinpath(f"files/{name}") for name in _manifest()["files"]}


def _manifest() -> Any:
    return json.loads(resources.files(PACKAGE).joinpath("manifest.json").read_text())
