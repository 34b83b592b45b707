"""`silkline check`: validates a crawl file without fetching."""

import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

from silkline.cli.output import counted, err, out, print_json
from silkline.crawl.preflight import require_all_parts
from silkline.errors import UsageError
from silkline.model.urls import enclosing_domains, site_name
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.rules.rule_tests import run_rule_tests
from silkline.rules.saved_sessions import all_expired
from silkline.rules.schema import Plugins
from silkline.text import printable

_MAX_WARNINGS = 5


def check_crawl_file(path: Path, *, as_json: bool) -> None:
    crawl_file = CrawlFile(path)
    seeds = _check_seeds(crawl_file)
    require_all_parts(crawl_file)
    _check_logins(crawl_file)
    if crawl_file.options.scrapy:
        _check_scrapy_section(crawl_file)
    rules = len({name for policy in crawl_file.policies() for name in policy.rules})
    tests = list(run_rule_tests(crawl_file))
    failed = [failure for failure in tests if failure]
    counts = {"seed": seeds, "rule": rules, "plugin": _count_configured(crawl_file.options.plugins), "test": len(tests)}
    if as_json:
        print_json({"ok": not failed, **{f"{noun}s": count for noun, count in counts.items()}, "failed": failed})
    if failed:
        raise UsageError("\n".join(failed))
    if not as_json:
        out.print(f"{path} is valid: {', '.join(counted(count, noun) for noun, count in counts.items() if count)}.")


def _check_seeds(crawl_file: CrawlFile) -> int:
    """Warn about seeds that would be rejected, and return the number of seeds."""
    expansion, seeds, refused = Expansion(crawl_file, [], time.time), 0, 0
    for url in crawl_file.seeds():
        verdict = expansion.judge_seed(url)
        seeds, refused = seeds + 1, refused + (not verdict.accepted)
        if not verdict.accepted and refused <= _MAX_WARNINGS:
            err.print(f"{crawl_file.path}: the seed {url.href} will not be fetched: {verdict.reason}.")
    return seeds


def _count_configured(plugins: Plugins) -> int:
    named = (getattr(plugins, kind) for kind in plugins.model_fields_set)
    return sum(len(uses) if isinstance(uses, list) else 1 for uses in named)


def _check_scrapy_section(crawl_file: CrawlFile) -> None:
    from silkline.crawl.project_settings import settings_for, start_up_warnings
    from silkline.crawl.section_checks import spider_class
    from silkline.spiders.focused import FocusedSpider

    with redirect_stdout(sys.stderr):  # the user's modules may print
        spider = spider_class(crawl_file, FocusedSpider)
        warnings = start_up_warnings(settings_for(crawl_file, spider), spider, crawl_file)
    for warning in warnings:
        err.print(printable(warning))


def _check_logins(crawl_file: CrawlFile) -> None:
    if all_expired(crawl_file.saved_cookies()):
        err.print(f"{crawl_file.path}: the saved cookies of its logins have all expired.")
    if crawl_file.logins() and crawl_file.options.scope == ["seeds"]:
        seeded = {domain for seed in crawl_file.seeds() for domain in enclosing_domains(seed.site)}
        for domain in crawl_file.logins().keys() - seeded:
            err.print(f"{crawl_file.path}: no seed is on {site_name(domain)}, so its login may never be used.")
