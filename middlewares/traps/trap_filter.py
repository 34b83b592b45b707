"""Keeping the links of traps out of the queue, and those of junk at its end."""

from collections.abc import Iterable, Mapping

from silkline.middlewares.traps.trap_rules import TrapRules, parameter_keys, pattern_keys
from silkline.model.links import JUNK_PRIORITY, Edge, Link, LinkCandidate
from silkline.model.url_patterns import without
from silkline.model.urls import Url
from silkline.rules.expansion import Expansion
from silkline.stores import transitions
from silkline.stores.store import Transaction

_SWEPT_AT_ONCE = 2000


class TrapFilter:
    """It looks only at sites that are marked wary, so most links cost nothing here."""

    def __init__(self, rules: TrapRules, expansion: Expansion) -> None:
        self._rules = rules
        self._expansion = expansion

    def screen(
        self, transaction: Transaction, candidates: Iterable[LinkCandidate], sources: Mapping[int, Link]
    ) -> tuple[dict[int, LinkCandidate], dict[int, LinkCandidate]]:
        """By key: the offers that change, and offers of the same pages without parameters that do nothing."""
        ways = [
            (candidate, sources[candidate.parent_id])
            for candidate in candidates
            if candidate.verdict.accepted
            and candidate.parent_id
            and not candidate.via
            and transaction.sites[candidate.url.site].has_traps
        ]
        _open_tallies(transaction, {url for candidate, source in ways for url in (candidate.url, source.url)})
        changed, plainer = {}, {}
        for candidate, source in ways:
            url, trap = candidate.url, self._rules.trap_between(transaction.pattern_stats, source, candidate.url)
            if not trap and (idle := self._rules.idle_parameters(transaction.pattern_stats, url)):
                plain = without(url, {stats.subject.parameter for stats in idle})
                if self._expansion.judge(source, Edge(plain)).accepted:  # a rule may ask for the parameter
                    trap, plainer[plain.key] = idle[0], candidate._replace(url=plain)
            if trap:
                verdict = candidate.verdict._replace(accepted=False, reason=trap.reason, trap=trap.subject.id)
                changed[url.key] = candidate._replace(verdict=verdict)
            elif _is_junky(transaction, url):
                changed[url.key] = candidate._replace(priority=JUNK_PRIORITY)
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
            trap = self._rules.trap_between(transaction.pattern_stats, source, link.url)
            if not trap and (idle := self._rules.idle_parameters(transaction.pattern_stats, link.url)):
                trap = idle[0]
                to_judge_again.add(source.id)  # which offers the link without the parameter
            if trap:
                changes.append(transitions.hold(link, trap.reason, trap.subject.id))
            elif _is_junky(transaction, link.url) and link.priority < JUNK_PRIORITY:
                changes.append(transitions.update(link, priority=JUNK_PRIORITY))
        transaction.links.apply(changes)
        return len(changes), to_judge_again


def _open_tallies(transaction: Transaction, urls: Iterable[Url]) -> None:
    transaction.pattern_stats.open(each for url in urls for each in (*pattern_keys(url), *parameter_keys(url)))


def _is_junky(transaction: Transaction, url: Url) -> bool:
    return transaction.pattern_stats[pattern_keys(url)[0]].is_junky
