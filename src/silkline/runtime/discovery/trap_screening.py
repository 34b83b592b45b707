"""Keeping the links of traps out of the queue, and those of junk at its end."""

from collections.abc import Iterable, Mapping

from silkline.links import BEHIND_THE_REST, Edge, Link, Offer
from silkline.rules.expansion import Expansion
from silkline.rules.traps import TrapRules, parameter_subjects, pattern_subjects
from silkline.stores import transitions
from silkline.stores.store import Transaction
from silkline.url_patterns import without
from silkline.urls import Url

_SWEPT_AT_ONCE = 2000


class Screening:
    """It looks only at sites that are marked wary, so most links cost nothing here."""

    def __init__(self, rules: TrapRules, expansion: Expansion) -> None:
        self._rules = rules
        self._expansion = expansion

    def screen(
        self, transaction: Transaction, offers: Iterable[Offer], sources: Mapping[int, Link]
    ) -> tuple[dict[int, Offer], dict[int, Offer]]:
        """By key: the offers that change, and offers of the same pages without parameters that do nothing."""
        ways = [
            (offer, sources[offer.parent_id])
            for offer in offers
            if offer.verdict.accepted and offer.parent_id and not offer.via and transaction.sites[offer.url.site].wary
        ]
        _open_tallies(transaction, {url for offer, source in ways for url in (offer.url, source.url)})
        changed, plainer = {}, {}
        for offer, source in ways:
            url, trap = offer.url, self._rules.trap_between(transaction.tallies, source, offer.url)
            if not trap and (idle := self._rules.idle_parameters(transaction.tallies, url)):
                plain = without(url, {tally.subject.parameter for tally in idle})
                if self._expansion.judge(source, Edge(plain)).accepted:  # a rule may ask for the parameter
                    trap, plainer[plain.key] = idle[0], offer._replace(url=plain)
            if trap:
                verdict = offer.verdict._replace(accepted=False, reason=trap.reason, trap=trap.subject.id)
                changed[url.key] = offer._replace(verdict=verdict)
            elif _is_junky(transaction, url):
                changed[url.key] = offer._replace(priority=BEHIND_THE_REST)
        return changed, plainer

    def sweep(self, transaction: Transaction, site: str) -> tuple[int, set[int]]:
        """Screen the head of a site's queue. Gives how many links that changed, and the pages to judge again."""
        waiting = [link for link in transaction.links.best(site, _SWEPT_AT_ONCE) if link.parent_id and not link.trap]
        sources = transaction.links.by_id({link.parent_id for link in waiting if link.parent_id})
        _open_tallies(transaction, {link.url for link in (*waiting, *sources.values())})
        changes, to_judge_again = [], set()
        for link in waiting:
            source = sources[link.parent_id or 0]
            if link.via:
                continue
            trap = self._rules.trap_between(transaction.tallies, source, link.url)
            if not trap and (idle := self._rules.idle_parameters(transaction.tallies, link.url)):
                trap = idle[0]
                to_judge_again.add(source.id)  # which offers the link without the parameter
            if trap:
                changes.append(transitions.hold(link, trap.reason, trap.subject.id))
            elif _is_junky(transaction, link.url) and link.priority < BEHIND_THE_REST:
                changes.append(transitions.update(link, priority=BEHIND_THE_REST))
        transaction.links.apply(changes)
        return len(changes), to_judge_again


def _open_tallies(transaction: Transaction, urls: Iterable[Url]) -> None:
    transaction.tallies.open(each for url in urls for each in (*pattern_subjects(url), *parameter_subjects(url)))


def _is_junky(transaction: Transaction, url: Url) -> bool:
    return transaction.tallies[pattern_subjects(url)[0]].is_junky
