"""`silkline resume`: resumes a paused site."""

from pathlib import Path

from silkline.cli.arguments import existing_store
from silkline.cli.output import command, counted, err
from silkline.errors import SilklineError, UsageError
from silkline.model.stored_cookies import Cookie
from silkline.model.urls import parse, site_name
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.saved_sessions import all_expired, read_browser_state
from silkline.schedulers.cluster.liveness import is_alive
from silkline.stores import transitions
from silkline.stores.store import Store

_LINKS_PER_BATCH = 2000


def resume_site(path: Path, name: str, cookies_file: Path | None) -> None:
    crawl_file = CrawlFile(path, fetching=False)
    if not (url := parse(name if "://" in name else f"http://{name}")):
        raise UsageError(f'"{name}" is not a site. Write one such as example.com.')
    site, name = url.site, site_name(url.site)
    cookies = read_browser_state(cookies_file).cookies_for(site) if cookies_file else []
    if cookies_file and not cookies:
        raise UsageError(f"{cookies_file} holds no cookie for {name}.")
    if all_expired(cookies):
        raise UsageError(f"The cookies for {name} in {cookies_file} have all expired. Save them again.")
    if not (store := existing_store(crawl_file)):
        raise SilklineError("There is no site to resume yet.")
    was_paused, is_running = store.with_retries(lambda: _resume(store, site, cookies))
    cookie_note = f" It has {counted(len(cookies), 'cookie')} from {cookies_file}." if cookies else ""
    err.print(f"{name} {'is resumed' if was_paused else 'was not paused'}.{cookie_note}")
    err.print("The running crawl goes on with it." if is_running else f"To go on: {command('crawl', path)}")


def _resume(store: Store, key: str, cookies: list[Cookie]) -> tuple[bool, bool]:
    """Unpause the site and requeue its links. Return whether it was paused, and whether the crawl is running."""
    with store.write() as transaction:
        if not transaction.sites.exists(key):
            paused = ", ".join(site_name(site.key) for site in transaction.sites.blocked())
            raise UsageError(f"The crawl has not met {site_name(key)}. Paused sites: {paused or 'none'}.")
        transaction.sites.open([key])
        site = transaction.sites[key]
        was_paused = site.blocked_by is not None or site.paused_until > transaction.now
        site.resume(transaction.now)
        transaction.cookies.update(cookies, [])
        while left := transaction.links.left_for_next_run(_LINKS_PER_BATCH, key):
            transaction.links.apply(transitions.requeue(link, reset_attempts=True) for link in left)
        return was_paused, any(is_alive(worker, transaction.now) for worker in transaction.leases.workers())
