"""Decides whether to render a page, and whether to keep its plain or its rendered form."""

import logging
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from silkline.content.media_types import is_html
from silkline.content.shells import ShellGuess, adds_text, guess_shell, has_scripts, text_size
from silkline.errors import SilklineError
from silkline.fetching.component import Component, is_run_by_cli
from silkline.fetching.request_meta import header_lists
from silkline.fetching.shutdown import Shutdown
from silkline.fetching.store_thread import StoreThread
from silkline.fetching.subrequests import SubRequests
from silkline.middlewares.rendering.browser import Browser, SetAside
from silkline.middlewares.rendering.cloaking_check import CloakingCheck, is_sampled
from silkline.middlewares.rendering.installation import no_browser_warning
from silkline.middlewares.rendering.render_history import RenderCause, RenderHistory
from silkline.middlewares.rendering.snapshots import (
    CannotStart,
    RenderFailed,
    RenderResult,
    ServedDocument,
    assemble,
    text_of_html,
)
from silkline.model.fetches import RETRY_WAITS, Fetch, Lease, NoPage, Outcome
from silkline.model.links import Edge, ReasonCode, Relation, Retry, State
from silkline.model.readings import Reading
from silkline.model.urls import Url
from silkline.readers.reader_pool import ReaderPool
from silkline.rules.account_links import is_login_redirect
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.rules.patterns import found_in
from silkline.rules.schema import Render
from silkline.spiders.reading.responses import ResponseReader
from silkline.text import one_line

logger = logging.getLogger(__name__)


_MAX_LINK_LOOKUPS = 500
_MAX_ERROR_MESSAGE_BYTES = 150  # a page with less text may be only an error message
_EMPTY_READING = Reading(blocks=())  # stands in for a noindex page, which has no reading


class RenderingMiddleware(Component):
    """A spider middleware that renders the pages which need it, and replaces what the spider read from them.

    It works on the spider's output, since the plain HTML's content determines whether a page needs the browser.
    Pages without scripts cost almost nothing.
    """

    def __init__(
        self,
        crawler: Crawler,
        crawl_file: CrawlFile,
        expansion: Expansion,
        reader: ResponseReader,
        readers: ReaderPool,
        subrequests: SubRequests,
        shutdown: Shutdown,
        store_thread: StoreThread,
        set_aside: SetAside,
    ) -> None:
        self._crawl_file = crawl_file
        self._expansion = expansion
        self._reader = reader
        self._readers = readers
        self._shutdown = shutdown
        self._store_thread = store_thread
        self._browser = Browser(crawler, crawl_file, expansion, subrequests, shutdown, set_aside)
        self._history = RenderHistory(store_thread)
        self._cloaking = CloakingCheck(self._browser, subrequests, readers, set_aside)
        self._unrendered = 0
        self._has_summary = is_run_by_cli(crawler)
        crawler.signals.connect(self._close, signals.spider_closed)

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for output in result:
            if isinstance(output, Fetch) and output.outcome.was_read:
                try:
                    output.outcome = await self._final_outcome(output.lease, response, output.outcome)
                except Exception as error:
                    output.outcome = Outcome.of_error(error, output.lease)
            yield output

    async def _final_outcome(self, lease: Lease, response: Response, plain: Outcome) -> Outcome:
        """Return the outcome to record. `plain` is what the spider read from the unrendered page."""
        assert lease.link
        mode, share = self._crawl_file.policy(lease.site).render_mode(lease.link), self._crawl_file.options.cloaking
        if mode == "never" and not share:
            return plain
        served = ServedDocument(lease.url, header_lists(response), response.body)
        if not is_html(served.content_type, served.body):
            return plain
        try:
            outcome = plain if mode == "never" else await self._render_if_needed(mode, lease, served, plain)
            is_compared = share and plain.reading and outcome.page and is_sampled(lease.url, share)
            if is_compared and plain.reading and (reason := await self._cloaking.reason(lease, plain.reading)):
                _label_as_cloaked(outcome, reason)
        except CannotStart as error:
            self._shutdown.fail(SilklineError(f"This crawl needs a browser. {error}"))
            raise NoPage.put_back() from None
        return outcome

    async def _close(self) -> None:
        await self._browser.close()
        if self._unrendered and not self._has_summary:
            logger.warning("%s", no_browser_warning(self._unrendered, self._browser.remedy or ""))

    async def _render_if_needed(self, mode: Render, lease: Lease, served: ServedDocument, plain: Outcome) -> Outcome:
        """Render the page if the mode is `always`, or if `auto` finds a cause. Otherwise return `plain`."""
        # Stitched frames may have scripts of their own.
        is_scripted = has_scripts(served.body) or bool(plain.page and plain.page.is_assembled)
        if mode == "always":
            return await self._render(lease, served, plain, _guess(lease, served, plain), RenderCause.ALWAYS)
        if not is_scripted or not (plain.reading or (plain.state is State.SKIPPED and not plain.edges)):
            return plain
        guess = _guess(lease, served, plain)
        cause = await self._history.cause_to_render(lease, guess, may_sample=self._browser.has_room)
        try:
            return await self._render(lease, served, plain, guess, cause) if cause else plain
        except CannotStart as error:
            return plain if cause is RenderCause.SAMPLE else await self._keep_without_browser(plain, str(error))

    async def _keep_without_browser(self, plain: Outcome, remedy: str) -> Outcome:
        """Keep the plain page because there is no browser, and count it for the run's summary."""
        self._unrendered += 1
        await self._store_thread.write(lambda each: each.renderings.add_unrendered(each.crawl.run().began_at, remedy))
        return _unrendered(plain, "it seems to need a browser, and there is none", ReasonCode.NO_BROWSER)

    async def _render(
        self, lease: Lease, served: ServedDocument, plain: Outcome, guess: ShellGuess, cause: RenderCause
    ) -> Outcome:
        """Render the page, record whether that added anything, and return the better of the two outcomes."""
        try:
            result = await self._browser.render(lease, served)
        except RenderFailed as problem:
            if guess is ShellGuess.BLANK:
                raise NoPage(State.FAILED, f"could not be rendered: {problem}", Retry.NEXT_RUN, plain.edges) from None
            await self._record_gain(lease, guess, cause, plain, plain)
            return _unrendered(plain, str(problem))
        await self._raise_if_logged_out(lease, result)
        if result.navigated_to:
            return await self._follow_navigation(lease, plain, result.navigated_to, guess, cause)
        assert result.snapshot
        token = self._crawl_file.policy(lease.site).token
        assembled = await self._readers.run(assemble, result.snapshot, token, cause.value)
        rendered = await self._reader.read_assembled(lease, served.headers, assembled)
        before, after = plain.reading or _EMPTY_READING, rendered.reading or _EMPTY_READING
        added_text = await self._readers.run(adds_text, before, after)
        if (guess is not ShellGuess.FULL and not added_text) or (guess is ShellGuess.BLANK and _is_nearly_empty(after)):
            _raise_if_retryable(lease, result, guess)
        if guess is ShellGuess.BLANK:
            _raise_if_left_empty(lease, result, rendered)
        gained = await self._record_gain(lease, guess, cause, plain, rendered, added_text=added_text)
        if (
            not added_text
            and guess is not ShellGuess.BLANK
            and rendered.page
            and 2 * text_size(after) < text_size(before)
        ):
            return _unrendered(plain, f"its scripts took its text away{_failed_requests_note(result)}")
        is_same = (before.blocks, before.links, before.title) == (after.blocks, after.links, after.title)
        if not gained and (
            cause is RenderCause.SAMPLE
            or (is_same and guess is not ShellGuess.BLANK and cause is not RenderCause.ALWAYS)
        ):
            return replace(plain, reason=f"{plain.reason}; rendering it added nothing{_failed_requests_note(result)}")
        return replace(rendered, reason=f"{rendered.reason}; rendered because {cause}{_failed_requests_note(result)}")

    async def _raise_if_logged_out(self, lease: Lease, result: RenderResult) -> None:
        """Raise NoPage if the rendered page shows that the login session has expired.

        A shell is served with or without a session, so only the results of its scripts can show that.
        """
        if login := self._crawl_file.policy(lease.site).login:
            has_expiry_text = False
            if login.expired and (snapshot := result.snapshot):
                text = await self._readers.run(text_of_html, snapshot.url, snapshot.html)
                has_expiry_text = login.expired in one_line(text)
            if (
                has_expiry_text
                or result.was_unauthorised
                or (result.navigated_to and is_login_redirect(login, result.navigated_to))
            ):
                raise lease.logged_out()

    async def _follow_navigation(
        self, lease: Lease, plain: Outcome, target: Url, guess: ShellGuess, cause: RenderCause
    ) -> Outcome:
        """Handle a script's navigation to `target` as a redirect.

        Under `auto`, a page with text of its own is kept instead, with a link to `target`.
        """
        if guess is ShellGuess.FULL and cause is not RenderCause.ALWAYS:
            is_known = any(url.key == target.key for url in (lease.url, *(edge.url for edge in plain.edges)))
            outcome = replace(plain, edges=plain.edges if is_known else [*plain.edges, Edge(target)])
            await self._record_gain(lease, guess, cause, plain, outcome)
            return outcome
        await self._record_gain(lease, guess, cause, plain, plain, added_text=True)
        raise NoPage.redirect("a script", target)

    async def _record_gain(
        self,
        lease: Lease,
        guess: ShellGuess,
        cause: RenderCause,
        plain: Outcome,
        rendered: Outcome,
        *,
        added_text: bool = False,
    ) -> bool:
        """Record the rendering in the history, and return whether it added text or new links."""
        if cause is RenderCause.ALWAYS:
            return added_text
        links = [] if added_text else self._useful_added_links(lease, plain, rendered)
        return await self._history.learn(lease.url, guess, added_text=added_text, added_links=links)

    def _useful_added_links(self, lease: Lease, plain: Outcome, rendered: Outcome) -> list[Url]:
        """Return the links that scripts added and the crawl would follow.

        Only links on the same site count, which excludes share buttons and adverts.
        """
        known, rules = {edge.url.key for edge in plain.edges}, self._crawl_file.policy(lease.site).rules
        added = [edge.url for edge in rendered.edges if edge.relation is Relation.ANCHOR and edge.url.key not in known]
        return [
            url
            for url in added[:_MAX_LINK_LOOKUPS]
            if url.site == lease.site
            and self._expansion.may_request(url)
            and (not rules or any(found_in(rule.follow, url.href) for rule in rules.values()))
        ]


def _guess(lease: Lease, served: ServedDocument, plain: Outcome) -> ShellGuess:
    guess = guess_shell(served.body, plain.reading or _EMPTY_READING)
    # A seed without links leads to no later page that could be a sample.
    is_dead_end = lease.link and lease.link.depth == 0 and not plain.edges
    return ShellGuess.SPARSE if guess is ShellGuess.FULL and is_dead_end else guess


def _raise_if_retryable(lease: Lease, result: RenderResult, guess: ShellGuess) -> None:
    """Raise NoPage, for a retry, if a transient failure of a script or data request may have left a shell empty."""
    assert lease.link
    for url, outcome in result.failed_requests.items() if lease.link.attempts < len(RETRY_WAITS) else ():
        is_transient = outcome.state is State.QUEUED or outcome.retry in (Retry.SOON, Retry.NEXT_RUN)
        if is_transient and (guess is ShellGuess.BLANK or url.site == lease.site):
            raise NoPage(State.FAILED, f"its request for {url.href[:200]} failed: {outcome.reason}", Retry.SOON)


def _raise_if_left_empty(lease: Lease, result: RenderResult, rendered: Outcome) -> None:
    """Raise NoPage if a shell stayed nearly empty because a request to its own origin failed.

    Its text is then an error message, which must not replace a stored page. A 404 is left to the quality labels.
    """
    is_nearly_empty = rendered.reading and _is_nearly_empty(rendered.reading)
    if not (is_nearly_empty and (lease.check or not rendered.edges)):
        return
    for url, outcome in result.failed_requests.items():
        if url.origin == lease.url.origin and outcome.code is not ReasonCode.NOT_FOUND:
            reason = f"it stayed empty without {url.href[:200]}: {outcome.reason}"
            raise NoPage(State.FAILED, reason, Retry.NEXT_RUN)


def _is_nearly_empty(reading: Reading) -> bool:
    return text_size(reading) < _MAX_ERROR_MESSAGE_BYTES


def _failed_requests_note(result: RenderResult) -> str:
    """Return a suffix for the outcome's reason that describes the page's failed requests, if any."""
    if not result.failed_requests:
        return ""
    url, outcome = next(iter(result.failed_requests.items()))
    more = f" and {len(result.failed_requests) - 1} more" if len(result.failed_requests) > 1 else ""
    return f"; it did not get {url.href[:200]} ({outcome.reason}){more}"


def _unrendered(plain: Outcome, why: str, code: ReasonCode | None = None) -> Outcome:
    """Return the plain outcome, annotated with why the page was not rendered."""
    if plain.page:
        plain.page.details = plain.page.details | {"unrendered_because": why}
    return replace(plain, reason=f"{plain.reason}; not rendered: {why}", code=code)


def _label_as_cloaked(outcome: Outcome, reason: str) -> None:
    assert outcome.page
    assert outcome.reading
    outcome.page.details = outcome.page.details | {"cloaking": reason}
    outcome.page.labels.append("cloaking")
    outcome.fingerprint = None  # a labelled page is never an original
    outcome.reading.flaws["cloaking"] = reason
    outcome.reason += f"; cloaking: {reason}"
