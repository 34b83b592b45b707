"""Generates crawl files, for `silkline init` and for `silkline crawl URL`."""

import re
from contextlib import suppress
from importlib.resources import files
from itertools import count
from pathlib import Path
from string import Template

from silkline.cli.output import command, err
from silkline.errors import SilklineError, UsageError
from silkline.model.urls import Url, site_name
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.seeds import url_argument


def write_starter(path: Path, seed: str) -> None:
    template = Template(files("silkline.cli").joinpath("starter.yaml").read_text("utf-8"))
    _create(path, template.substitute(seed=_quoted(url_argument(seed))))
    err.print(f"Wrote {path}. Edit it, then run: {command('crawl', path)}")


def crawl_file_for(target: str) -> Path:
    """Return the crawl file that `target` names.

    For a URL, reuse the site's crawl file in the current folder if it has that seed, or else create one.
    """
    with suppress(OSError):  # a URL can be too long for a file name
        if "://" not in target and (Path(target).is_file() or re.search(r"\.(ya?ml|json)$|^[^.:]*$", target, re.I)):
            return Path(target)
    url = url_argument(target)
    stem = re.sub(r"[^\w.-]+", "-", site_name(url.site)).strip("-")[:80]
    for number in count(1):
        path = Path(f"{stem}.yaml" if number == 1 else f"{stem}-{number}.yaml")
        if not path.exists():
            _create(path, f"seeds:\n  - {_quoted(url)}\n")
            err.print(f"Saved the crawl file {path}.")
            break
        with suppress(UsageError):
            if any(seed.key == url.key for seed in CrawlFile(path, fetching=False).seeds()):
                err.print(f"Using the crawl file {path}.")
                break
    return path


def _quoted(url: Url) -> str:
    return "'" + url.href.replace("'", "''") + "'"


def _create(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise UsageError(f"{path} exists already, and was left as it is. Give another name.") from None
    except OSError as error:
        raise SilklineError(f"{path} cannot be written: {error.strerror}.") from None
