"""Builds the egg: a minimal Scrapy project that holds a crawl's files and runs on the server's silkline."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from silkline.crawl.egg_files import CRAWLS_FOLDER
from silkline.errors import UsageError
from silkline.rules.crawl_file import CrawlFile

PACKAGE = "silkline_deployed"  # an installed package would silently shadow an egg of the same name
REFUSAL_PREFIX = "silkline refuses this crawl: "
"""The prefix that marks the server's rejection in the output of its process."""

_SETTINGS = """\
import sys

from silkline.deploy.unpacking import check_upload
from silkline.settings import *

SPIDER_MODULES = ["silkline.deploy.spider"]

if sys.argv[1:2] == ["list"]:  # Scrapyd lists the spiders of each upload, and passes a failure on to the uploader
    check_upload()
"""


@dataclass(frozen=True)
class Egg:
    """A built egg, with the project name and version to upload it under."""

    project: str
    version: str
    content: bytes
    crawl_file: str  # its unpacked path, relative to Scrapyd's folder


def build_egg(crawl_file: CrawlFile, files: list[Path]) -> Egg:
    version = datetime.now(UTC).strftime("%Y%m%d%H%M%S%f")[:-3]  # Scrapyd runs the highest one
    manifest = {"name": crawl_file.name, "crawl_file": crawl_file.path.name, "files": [f.as_posix() for f in files]}
    content = BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, strict_timestamps=False) as egg:
        egg.writestr("EGG-INFO/PKG-INFO", f"Metadata-Version: 1.0\nName: {PACKAGE}\nVersion: {version}\n")
        egg.writestr("EGG-INFO/entry_points.txt", f"[scrapy]\nsettings = {PACKAGE}.settings\n")
        egg.writestr(f"{PACKAGE}/__init__.py", "")
        egg.writestr(f"{PACKAGE}/settings.py", _SETTINGS)
        egg.writestr(f"{PACKAGE}/manifest.json", json.dumps(manifest))
        for file in files:
            try:
                egg.write(crawl_file.folder / file, f"{PACKAGE}/files/{file.as_posix()}")
            except OSError as error:
                raise UsageError(f"{crawl_file.folder / file} cannot be read: {error.strerror}.") from None
    unpacked = f"{CRAWLS_FOLDER}/{crawl_file.name}/{crawl_file.path.name}"
    return Egg(f"silkline-{crawl_file.name}", version, content.getvalue(), unpacked)
