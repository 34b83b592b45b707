"""`silkline check`."""

import time
from pathlib import Path
from random import Random

from silkline.cli.output import counted, err, out, print_json
from silkline.errors import UsageError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.rules.plugin_loader import (
    load_document_readers,
    load_link_filters,
    load_listeners,
    load_page_sinks,
    load_revisit_policy,
)
from silkline.rules.rule_tests import run_rule_tests
from silkline.rules.saved_sessions import all_expired
from silkline.runtime.browser_installation import require_browser
from silkline.runtime.learning import Learning
from silkline.urls import enclosing_domains, site_name

_MOST_WARNINGS = 5


def check_crawl_file(path: Path, *, as_json: bool) -> None:
    crawl_file = CrawlFile(path)
    expansion, seeds, refused = Expansion(crawl_file, [], time.time), 0, 0
    for seeds, url in enumerate(crawl_file.seeds(), 1):  # noqa: B007
        if not (verdict := expansion.judge_seed(url)).accepted and (refused := refused + 1) <= _MOST_WARNINGS:
            err.print(f"{path}: the seed {url.href} will not be fetched: {verdict.reason}.")
    require_browser(crawl_file)
    load_revisit_policy(crawl_file)
    Learning(crawl_file, Random())  # which reads the topic's examples
    single = crawl_file.options.plugins.model_fields_set - {"link_filters", "page_sinks", "listeners"}
    plugins = len(load_link_filters(crawl_file)) + len(load_page_sinks(crawl_file)) + len(single)
    plugins += len(load_listeners(crawl_file))
    load_document_readers(crawl_file)
    _check_logins(crawl_file)
    rules = len({name for policy in crawl_file.policies() for name in policy.rules})
    tests = list(run_rule_tests(crawl_file))
    failed = [complaint for complaint in tests if complaint]
    counts = {"seed": seeds, "rule": rules, "plugin": plugins, "test": len(tests)}
    if as_json:
        print_json({"ok": not failed, **{f"{noun}s": count for noun, count in counts.items()}, "failed": failed})
    if failed:
        raise UsageError("\n".join(failed))
    if not as_json:
        out.print(f"{path} is valid: {', '.join(counted(count, noun) for noun, count in counts.items() if count)}.")


def _check_logins(crawl_file: CrawlFile) -> None:
    if all_expired(crawl_file.saved_cookies()):
        err.print(f"{crawl_file.path}: the saved cookies of its logins have all expired.")
    if crawl_file.logins() and crawl_file.options.scope == ["seeds"]:
        seeded = {domain for seed in crawl_file.seeds() for domain in enclosing_domains(seed.site)}
        for domain in crawl_file.logins().keys() - seeded:
            err.print(f"{crawl_file.path}: no seed is on {site_name(domain)}, so its login may never be used.")
