"""Detects whether a browser is installed, without importing Playwright or starting anything."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from silkline.errors import UsageError
from silkline.rules.crawl_file import CrawlFile

_COMMANDS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_PLAYWRIGHT_FOLDERS = ("~/.cache/ms-playwright", "~/Library/Caches/ms-playwright")
_PLAYWRIGHT_PROGRAMS = ("chrome-headless-shell", "headless_shell", "chrome")


def find_chromium() -> str | None:
    """Return the path of Chromium on the PATH, or else of the newest one from `playwright install`, or None."""
    if on_path := next(filter(None, map(shutil.which, _COMMANDS)), None):
        return on_path
    chosen = os.environ.get("PLAYWRIGHT_BROWSERS_PATH")
    folders = [Path(folder).expanduser() for folder in ([chosen] if chosen else _PLAYWRIGHT_FOLDERS)]
    found = [path for folder in folders for name in _PLAYWRIGHT_PROGRAMS for path in folder.glob(f"chromium*/*/{name}")]
    return str(max(found, key=lambda path: path.stat().st_mtime)) if found else None


def remedy() -> str | None:
    """Return instructions for installing a browser, or None if one is installed."""
    steps = [] if find_spec("scrapy_playwright") else ["the extra \"render\", with `pip install 'silkline[render]'`"]
    if not find_chromium():
        steps.append("Chromium, with your package manager or `playwright install chromium`")
    return f"Install {', and '.join(steps)}." if steps else None


def no_browser_warning(pages: int, steps: str) -> str:
    """Return the warning that pages were stored unrendered for lack of a browser."""
    return f"{pages:,} {'page' if pages == 1 else 'pages'} seemed to need a browser. {steps}"


def require_browser(crawl_file: CrawlFile) -> None:
    """Raise UsageError if the crawl file requires a browser and none is installed."""
    policies = crawl_file.policies()
    modes = [policy.render for policy in policies] + [rule.render for each in policies for rule in each.rules.values()]
    key = "render: always" if "always" in modes else "cloaking" if crawl_file.options.cloaking else None
    if key and (steps := remedy()):
        raise UsageError(f'{crawl_file.path}: "{key}" needs a browser. {steps}')
