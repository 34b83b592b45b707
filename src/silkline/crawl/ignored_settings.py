"""Names the settings, components and spider attributes that a user has set and the focused spider does not obey."""

from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings
from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name

from silkline.crawl.scrapy_section import PROCESS_SETTINGS
from silkline.crawl.scrapy_settings import REQUIRED_SETTINGS
from silkline.fetching.component import DURABLE_SCHEDULER
from silkline.model.urls import parse
from silkline.rules.crawl_file import CrawlFile

COMPONENT_SETTINGS = ("DOWNLOADER_MIDDLEWARES", "ITEM_PIPELINES", "SPIDER_MIDDLEWARES")

_OWN_ONLY = "applies only to your code's own requests, not to the crawl's pages; "
_REQUIRED = "silkline needs its own value here"
# The advice for each group of settings, which are patterns, and spider attributes. The first match counts.
_ADVICE = {
    "use politeness.user_agent": "USER_AGENT ROBOTSTXT_USER_AGENT user_agent",
    "robots.txt is always obeyed, as silkline reads it": "ROBOTSTXT_*",
    "use network.headers": "DEFAULT_REQUEST_HEADERS",
    "use politeness.delay": "DOWNLOAD_DELAY DOWNLOAD_DELAY_JITTER RANDOMIZE_DOWNLOAD_DELAY download_delay",
    "use politeness.delay; silkline slows down by itself for a struggling site": "AUTOTHROTTLE_*",
    "use politeness.connections": "CONCURRENT_REQUESTS_PER_* max_concurrent_requests",
    "use politeness under sites": "DOWNLOAD_SLOTS",
    "use network.timeout": "DOWNLOAD_TIMEOUT DNS_TIMEOUT download_timeout",
    "use limits.body": "DOWNLOAD_MAXSIZE DOWNLOAD_WARNSIZE download_maxsize download_warnsize",
    "a truncated response always counts as a failure": "DOWNLOAD_FAIL_ON_DATALOSS",
    "use network.verify_tls and network.ca_file": "DOWNLOAD_VERIFY_CERTIFICATES DOWNLOAD_TLS_* DOWNLOADER_CLIENT*",
    "silkline resolves names itself; network.allow admits private addresses": "DNS_RESOLVER DNSCACHE_* *_DNS_RESOLVER",
    "use network.proxy": "HTTPPROXY_* DOWNLOAD_BIND_ADDRESS",
    "use login.basic under sites": "HTTPAUTH_* http_user http_pass http_auth_domain",
    "cookies are always kept; to supply some, use login under sites": "COOKIES_*",
    "responses are always decompressed, up to limits.body": "COMPRESSION_ENABLED",
    "a refresh within 5 seconds is always followed; use deny to exclude its target": "METAREFRESH_*",
    "use limits.url_length": "URLLENGTH_LIMIT",
    "the queue is in the link store; use order and topic": "SCHEDULER SCHEDULER_*",
    "the link store fetches each URL once; use recrawl for revisits": "DUPEFILTER_*",
    "it keeps only spider.state; the queue is in the link store (store.links), and always resumes": "JOBDIR",
    "silkline downloads by itself, over HTTP/1.1; for a browser, use render": (
        "DOWNLOAD_HANDLERS DOWNLOAD_HANDLERS_BASE PLAYWRIGHT_* HTTP2_* HTTPX_* FTP_PASSIVE_MODE"
    ),
    "use CONCURRENT_REQUESTS to bound the work in flight": "CONCURRENT_ITEMS SCRAPER_SLOT_MAX_ACTIVE_SIZE",
    "use scope": "allowed_domains",
    "use the crawl file's rules": "CRAWLSPIDER_FOLLOW_LINKS rules",
    "use seeds and links_from": "sitemap_urls",
    "Scrapy no longer calls it; use seeds, or start()": "start_requests",
    "use store.links": "SILKLINE_LINKS",
    "use name": "SILKLINE_NAME",
    "use weight": "SILKLINE_WEIGHT",
    "use dedup": "SILKLINE_DROP SILKLINE_*_FIELD",
    _OWN_ONLY + "silkline retries those by itself": "RETRY_*",
    _OWN_ONLY + "their redirects are followed within scope and deny": "REDIRECT_*",
    _OWN_ONLY + "an error page is never stored": "HTTPERROR_* handle_httpstatus_list",
    _OWN_ONLY + "use network.headers for a Referer": "REFERER_* REFERRER_*",
    _OWN_ONLY + "use limits.depth and order": "DEPTH_*",
}
_PATTERNS = {pattern: advice for advice, patterns in _ADVICE.items() for pattern in patterns.split()}
_ADDONS = {
    "silkline.addons.DurableScheduler": "the crawl's queue is durable already",
    "silkline.addons.Duplicates": "use dedup",
}
# Switching off one of these middlewares of Scrapy's is like switching off a setting.
_SWITCHES = {
    "scrapy.downloadermiddlewares.cookies.CookiesMiddleware": "COOKIES_*",
    "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": "COMPRESSION_ENABLED",
    "scrapy.downloadermiddlewares.httpproxy.HttpProxyMiddleware": "HTTPPROXY_*",
    "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": "allowed_domains",
    "scrapy.downloadermiddlewares.redirect.MetaRefreshMiddleware": "METAREFRESH_*",
    "scrapy.downloadermiddlewares.redirect.RedirectMiddleware": "REDIRECT_*",
    "scrapy.downloadermiddlewares.retry.RetryMiddleware": "RETRY_*",
    "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": "ROBOTSTXT_*",
}


def describe_ignored(settings: BaseSettings, spider: object, crawl_file: CrawlFile) -> str | None:
    """Return one warning that names all that will have no effect, or None. `spider` is an instance or a class.

    `settings` must still hold the user's values. None of them is quoted, since any may be a secret.
    """
    names = defaultdict(list)
    for name, advice in (
        *_ignored_settings(settings, crawl_file),
        *_ignored_components(settings),
        *_ignored_attributes(spider, crawl_file),
        *_ignored_in_section(settings, spider, crawl_file),
    ):
        names[advice].append(name)
    lines = [f"  {', '.join(each)}: {advice}." for advice, each in names.items()]
    heading = f"These have no effect on the focused crawl, which follows the keys of {crawl_file.path.name}:"
    return "\n".join([heading, *lines]) if lines else None


def required_components(settings: BaseSettings, name: str) -> list[Any]:
    """Return the keys of a user's component dict that would move or switch off a component of silkline's."""
    base = REQUIRED_SETTINGS[f"{name}_BASE"]
    required = {path: order for path, order in base.items() if path.startswith("silkline.")}
    return [key for key, order in settings.getdict(name).items() if required.get(_path_of(key), order) != order]


def _ignored_settings(settings: BaseSettings, crawl_file: CrawlFile) -> Iterator[tuple[str, str]]:
    equivalents = _equivalents(crawl_file)
    for name in sorted(settings):
        advice = next((advice for pattern, advice in _PATTERNS.items() if fnmatchcase(name, pattern)), None)
        if not (advice or name in REQUIRED_SETTINGS) or not _is_set_by_user(settings, name):
            continue
        agreeing = equivalents.get(name, REQUIRED_SETTINGS.get(name, getattr(default_settings, name, None)))
        if not _equals(settings[name], agreeing) and settings[name] != DURABLE_SCHEDULER:
            yield name, advice or _REQUIRED


def _equivalents(crawl_file: CrawlFile) -> dict[str, object]:
    """Return the values that say what the crawl does anyway, where that is not simply Scrapy's default."""
    policy = crawl_file.policy("")
    by_spider_attribute = {
        "user_agent": policy.user_agent,
        "download_delay": policy.politeness.delay,
        "download_maxsize": policy.limits.body,
        "download_timeout": policy.network.timeout,
    }
    return {
        **by_spider_attribute,
        **{name.upper(): value for name, value in by_spider_attribute.items()},
        "max_concurrent_requests": policy.politeness.connections,
        "CONCURRENT_REQUESTS_PER_DOMAIN": policy.politeness.connections,
        "CONCURRENT_REQUESTS_PER_IP": 0,
        "DEFAULT_REQUEST_HEADERS": policy.crawl_headers,
        "DEPTH_LIMIT": policy.limits.depth or 0,
        "DOWNLOAD_DELAY_JITTER": 0,
        "DOWNLOAD_VERIFY_CERTIFICATES": policy.network.verify_tls,
        "RANDOMIZE_DOWNLOAD_DELAY": False,
        "REFERER_ENABLED": False,
        "ROBOTSTXT_OBEY": True,
        "ROBOTSTXT_USER_AGENT": policy.token,
        "SILKLINE_LINKS": crawl_file.options.store.links,
        "SILKLINE_NAME": crawl_file.name,
        "SILKLINE_WEIGHT": crawl_file.options.weight,
        "URLLENGTH_LIMIT": policy.limits.url_length,
    }


def _is_set_by_user(settings: BaseSettings, name: str) -> bool:
    if (settings.getpriority(name) or 0) >= SETTINGS_PRIORITIES["addon"]:
        return True
    # An add-on may change a dict in place, which leaves its priority as it was.
    usual = REQUIRED_SETTINGS.get(name, getattr(default_settings, name, None))
    return isinstance(usual, dict) and settings.getdict(name) != usual


def _equals(value: object, other: object) -> bool:
    """Compare a setting's value as Scrapy would read it: the command line gives every value as text."""
    settings = BaseSettings({"value": value})
    try:
        if isinstance(other, bool):
            return settings.getbool("value") == other
        if isinstance(other, int | float):
            return settings.getfloat("value") == other
        return settings.getdict("value") == other if isinstance(other, dict) else value == other
    except (TypeError, ValueError):
        return False


def _ignored_components(settings: BaseSettings) -> Iterator[tuple[str, str]]:
    for key, order in settings.getdict("ADDONS").items():
        if order is not None and (path := _path_of(key)) in _ADDONS:
            yield f"the add-on {path}", _ADDONS[path]
    if settings["SCHEDULER"] == DURABLE_SCHEDULER and settings.getpriority("SCHEDULER") != SETTINGS_PRIORITIES["addon"]:
        yield "SCHEDULER", _PATTERNS["SCHEDULER"]
    for name in COMPONENT_SETTINGS:
        for key in required_components(settings, name):
            yield f"{_path_of(key)} in {name}", "silkline's own components cannot be moved or switched off"
    for key, order in settings.getdict("DOWNLOADER_MIDDLEWARES").items():
        if order is None and (path := _path_of(key)) in _SWITCHES:
            yield f"switching off {path.rpartition('.')[2]}", _PATTERNS[_SWITCHES[path]]


def _ignored_attributes(spider: object, crawl_file: CrawlFile) -> Iterator[tuple[str, str]]:
    equivalents = _equivalents(crawl_file)
    for name in filter(str.islower, _PATTERNS):
        value = getattr(spider, name, None)
        if value in (None, [], (), "") or _equals(value, equivalents.get(name)):
            continue
        if not (name == "allowed_domains" and _is_scope(value, crawl_file)):
            yield f"the spider's {name}", _PATTERNS[name]
    if _is_overridden(spider, "parse") and not _is_overridden(spider, "parse_page"):
        yield "the spider's parse()", "it gets only your code's own requests; for the crawl's pages, use parse_page()"


def _ignored_in_section(settings: BaseSettings, spider: object, crawl_file: CrawlFile) -> Iterator[tuple[str, str]]:
    section = crawl_file.options.scrapy
    path = section.get("SILKLINE_SPIDER")
    for name in sorted(PROCESS_SETTINGS.intersection(section)):
        if not _equals(section[name], settings[name]):
            yield name, "Scrapy reads this before the crawl file, so only a Scrapy project can set it"
    if settings["SILKLINE_SPIDER"] and not (path and load_object(path) in _classes_of(spider)):
        yield "SILKLINE_SPIDER", "`scrapy crawl` runs the spider that you name; give it that spider's name"


def _is_scope(domains: Any, crawl_file: CrawlFile) -> bool:
    """Return whether `allowed_domains` lists exactly what the crawl's scope does."""
    scope = set(crawl_file.options.scope)
    if "seeds" in scope:
        scope = scope - {"seeds"} | {seed.url.site if seed.url else "" for seed in crawl_file.options.seeds}
    return scope == {url and url.site for url in (parse(f"http://{domain}") for domain in domains)}


def _is_overridden(spider: object, method: str) -> bool:
    owner = next((each for each in _classes_of(spider) if method in vars(each)), None)
    return owner is not None and owner.__module__.partition(".")[0] not in ("silkline", "scrapy")


def _classes_of(spider: object) -> tuple[type, ...]:
    return (spider if isinstance(spider, type) else type(spider)).__mro__


def _path_of(component: object) -> str:
    return component if isinstance(component, str) else global_object_name(component)
