"""Deciding whether a page is rendered, and which of its two forms is kept."""

import logging
from collections.abc import AsyncIterator
from dataclasses import replace

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from silkline.content.cloaking import all_text
from silkline.content.document import HtmlDocument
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
from silkline.middlewares.rendering.installation import shortage
from silkline.middlewares.rendering.render_history import RenderCause, RenderHistory
from silkline.middlewares.rendering.snapshots import (
    CannotStart,
    RenderFailed,
    RenderResult,
    ServedDocument,
    Snapshot,
    assemble,
)
from silkline.model.fetches import RETRY_WAITS, Fetch, Lease, NoPage, Outcome
from silkline.model.links import Edge, ReasonCode, Relation, Retry, State
from silkline.model.readings import Reading
from silkline.model.urls import Url
from silkline.rules.account_links import is_login_redirect
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.rules.patterns import found_in
from silkline.rules.schema import Render
from silkline.spiders.reading.responses import ResponseReader
from silkline.text import one_line

logger = logging.getLogger(__name__)


_MOST_LINKS_LOOKED_UP = 500
_LONGEST_ERROR_MESSAGE = 150  # bytes
_NOTHING = Reading(blocks=())  # of a page that says noindex


class RenderingMiddleware(Component):
    """A spider middleware that renders the pages which need it, and replaces what the spider read from them.

    It works on the spider's output, since whether a page needs the browser depends on what its plain HTML holds.
    It costs next to nothing until a page has scripts.
    """

    def __init__(
        self,
        crawler: Crawler,
        crawl_file: CrawlFile,
        expansion: Expansion,
        reader: ResponseReader,
        subrequests: SubRequests,
        shutdown: Shutdown,
        store_thread: StoreThread,
        set_aside: SetAside,
    ) -> None:
        self._crawl_file = crawl_file
        self._expansion = expansion
        self._reader = reader
        self._threads = reader.threads
        self._shutdown = shutdown
        self._store_thread = store_thread
        self._browser = Browser(crawler, crawl_file, expansion, subrequests, shutdown, set_aside)
        self._history = RenderHistory(store_thread)
        self._cloaking = CloakingCheck(self._browser, subrequests, reader.threads, set_aside)
        self._unrendered = 0
        self._has_summary = is_run_by_cli(crawler)
        crawler.signals.connect(self._close, signals.spider_closed)

    async def process_spider_output(self, response: Response, result: AsyncIterator[Fetch]) -> AsyncIterator[Fetch]:
        async for fetch in result:
            if fetch.was_read:
                try:
                    fetch.outcome = await self._final_outcome(fetch.lease, response, fetch.outcome)
                except Exception as error:
                    fetch.outcome = Outcome.of_error(error, fetch.lease)
            yield fetch

    async def _final_outcome(self, lease: Lease, response: Response, plain: Outcome) -> Outcome:
        """Return what is to be kept. `plain` is what the spider read from the page as it was served."""
        assert lease.link
        mode, share = self._crawl_file.policy(lease.site).render_mode(lease.link), self._crawl_file.options.cloaking
        if mode == "never" and not share:
            return plain
        served = ServedDocument(lease.url, header_lists(response), response.body)
        if not is_html(served.content_type, served.body):
            return plain
        try:
            outcome = plain if mode == "never" else await self._by_mode(mode, lease, served, plain)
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
            logger.warning("%s", shortage(self._unrendered, self._browser.remedy or ""))

    async def _by_mode(self, mode: Render, lease: Lease, served: ServedDocument, plain: Outcome) -> Outcome:
        is_scripted = has_scripts(served.body) or bool(plain.page and plain.page.is_assembled)  # or its frames may be
        if mode == "always":
            return await self._render(lease, served, plain, _guess(lease, served, plain), RenderCause.ALWAYS)
        if not is_scripted or not (plain.reading or (plain.state is State.SKIPPED and not plain.edges)):
            return plain
        guess = _guess(lease, served, plain)
        cause = await self._history.cause_to_render(lease, guess, may_sample=self._browser.has_room)
        try:
            return await self._render(lease, served, plain, guess, cause) if cause else plain
        except CannotStart as error:
            return plain if cause is RenderCause.SAMPLE else await self._do_without(plain, str(error))

    async def _do_without(self, plain: Outcome, remedy: str) -> Outcome:
        self._unrendered += 1
        await self._store_thread.write(lambda each: each.renderings.add_unrendered(each.crawl.run().began_at, remedy))
        return _unrendered(plain, "it seems to need a browser, and there is none", ReasonCode.NO_BROWSER)

    async def _render(
        self, lease: Lease, served: ServedDocument, plain: Outcome, guess: ShellGuess, cause: RenderCause
    ) -> Outcome:
        try:
            shown = await self._browser.show(lease, served)
        except RenderFailed as problem:
            if guess is ShellGuess.BLANK:
                raise NoPage(State.FAILED, f"could not be rendered: {problem}", Retry.NEXT_RUN, plain.edges) from None
            await self._learn(lease, guess, cause, plain, plain)
            return _unrendered(plain, str(problem))
        self._require_login(lease, shown)
        if shown.went_to:
            return await self._follow(lease, plain, shown.went_to, guess, cause)
        assert shown.snapshot
        token = self._crawl_file.policy(lease.site).token
        assembled = await self._threads.run(assemble, shown.snapshot, token, cause.value)
        rendered = await self._reader.read_assembled(lease, served.headers, assembled)
        before, after = plain.reading or _NOTHING, rendered.reading or _NOTHING
        has_more = await self._threads.run(adds_text, before, after)
        if (guess is not ShellGuess.FULL and not has_more) or (guess is ShellGuess.BLANK and _is_brief(after)):
            _retry_if_cut_short(lease, shown, guess)
        if guess is ShellGuess.BLANK:
            _refuse_if_left_empty(lease, shown, rendered)
        gained = await self._learn(lease, guess, cause, plain, rendered, has_more=has_more)
        if (
            not has_more
            and guess is not ShellGuess.BLANK
            and rendered.page
            and 2 * text_size(after) < text_size(before)
        ):
            return _unrendered(plain, f"its scripts took its text away{_about_requests(shown)}")
        is_same = (before.blocks, before.links, before.title) == (after.blocks, after.links, after.title)
        if not gained and (
            cause is RenderCause.SAMPLE
            or (is_same and guess is not ShellGuess.BLANK and cause is not RenderCause.ALWAYS)
        ):
            return replace(plain, reason=f"{plain.reason}; rendering it added nothing{_about_requests(shown)}")
        return replace(rendered, reason=f"{rendered.reason}; rendered because {cause}{_about_requests(shown)}")

    def _require_login(self, lease: Lease, shown: RenderResult) -> None:
        """A shell is served to anyone. Only what its scripts then meet shows that the session has ended."""
        if login := self._crawl_file.policy(lease.site).login:
            says_so = login.expired and shown.snapshot and login.expired in _shown_text(shown.snapshot)
            if says_so or shown.was_unauthorised or (shown.went_to and is_login_redirect(login, shown.went_to)):
                raise lease.logged_out()

    async def _follow(
        self, lease: Lease, plain: Outcome, target: Url, guess: ShellGuess, cause: RenderCause
    ) -> Outcome:
        """Under `auto`, a page that has text of its own is kept, and links to where its script goes."""
        if guess is ShellGuess.FULL and cause is not RenderCause.ALWAYS:
            is_known = any(url.key == target.key for url in (lease.url, *(edge.url for edge in plain.edges)))
            outcome = replace(plain, edges=plain.edges if is_known else [*plain.edges, Edge(target)])
            await self._learn(lease, guess, cause, plain, outcome)
            return outcome
        await self._learn(lease, guess, cause, plain, plain, has_more=True)
        raise NoPage.redirect("a script", target)

    async def _learn(
        self,
        lease: Lease,
        guess: ShellGuess,
        cause: RenderCause,
        plain: Outcome,
        rendered: Outcome,
        *,
        has_more: bool = False,
    ) -> bool:
        if cause is RenderCause.ALWAYS:
            return has_more
        links = [] if has_more else self._links_worth_having(lease, plain, rendered)
        return await self._history.learn(lease.url, guess, added_text=has_more, added_links=links)

    def _links_worth_having(self, lease: Lease, plain: Outcome, rendered: Outcome) -> list[Url]:
        """Those that scripts have made. Share buttons and adverts lead to other sites."""
        known, rules = {edge.url.key for edge in plain.edges}, self._crawl_file.policy(lease.site).rules
        made = [edge.url for edge in rendered.edges if edge.relation is Relation.ANCHOR and edge.url.key not in known]
        return [
            url
            for url in made[:_MOST_LINKS_LOOKED_UP]
            if url.site == lease.site
            and self._expansion.may_request(url)
            and (not rules or any(found_in(rule.follow, url.href) for rule in rules.values()))
        ]


def _guess(lease: Lease, served: ServedDocument, plain: Outcome) -> ShellGuess:
    guess = guess_shell(served.body, plain.reading or _NOTHING)
    is_dead_end = lease.link and lease.link.depth == 0 and not plain.edges  # no later page could be a sample
    return ShellGuess.SPARSE if guess is ShellGuess.FULL and is_dead_end else guess


def _retry_if_cut_short(lease: Lease, shown: RenderResult, guess: ShellGuess) -> None:
    """A shell whose script or data could not be had just now is not an empty page."""
    assert lease.link
    for url, outcome in shown.unanswered.items() if lease.link.attempts < len(RETRY_WAITS) else ():
        may_pass = outcome.state is State.QUEUED or outcome.retry in (Retry.SOON, Retry.NEXT_RUN)
        if may_pass and (guess is ShellGuess.BLANK or url.site == lease.site):
            raise NoPage(State.FAILED, f"its request for {url.href[:200]} failed: {outcome.reason}", Retry.SOON)


def _refuse_if_left_empty(lease: Lease, shown: RenderResult, rendered: Outcome) -> None:
    """Its few words are then an error message, which must not replace a page. A 404 is left for the labels."""
    is_brief = rendered.reading and _is_brief(rendered.reading)
    for url, outcome in shown.unanswered.items() if is_brief and (lease.check or not rendered.edges) else ():
        if url.origin == lease.url.origin and outcome.code is not ReasonCode.NOT_FOUND:
            reason = f"it stayed empty without {url.href[:200]}: {outcome.reason}"
            raise NoPage(State.FAILED, reason, Retry.NEXT_RUN)


def _is_brief(reading: Reading) -> bool:
    return text_size(reading) < _LONGEST_ERROR_MESSAGE


def _shown_text(snapshot: Snapshot) -> str:
    """Without its scripts, which hold every message that they may ever show."""
    return one_line(all_text(HtmlDocument(snapshot.url, snapshot.html)))


def _about_requests(shown: RenderResult) -> str:
    if not shown.unanswered:
        return ""
    url, outcome = next(iter(shown.unanswered.items()))
    more = f" and {len(shown.unanswered) - 1} more" if len(shown.unanswered) > 1 else ""
    return f"; it did not get {url.href[:200]} ({outcome.reason}){more}"


def _unrendered(plain: Outcome, why: str, code: ReasonCode | None = None) -> Outcome:
    if plain.page:
        plain.page.details = plain.page.details | {"unrendered_because": why}
    return replace(plain, reason=f"{plain.reason}; not rendered: {why}", code=code)


def _label_as_cloaked(outcome: Outcome, reason: str) -> None:
    assert outcome.page
    assert outcome.reading
    outcome.page.details = outcome.page.details | {"cloaking": reason}
    outcome.page.labels.append("cloaking")
    outcome.reading.flaws["cloaking"] = reason
    outcome.reason += f"; cloaking: {reason}"
