"""Keeps the links of traps out of the queue, and moves the links of junk patterns to its end."""

from collections.abc import Iterable, Mapping, Sequence

from silkline.middlewares.traps.trap_rules import TrapRules, is_mostly_junk, reason_for
from silkline.model.links import JUNK_PRIORITY, Edge, Link, LinkCandidate
from silkline.model.url_patterns import parameter_keys, pattern_keys, without
from silkline.model.urls import Url
from silkline.recording import HookResult
from silkline.rules.expansion import Expansion
from silkline.stores import transitions
from silkline.stores.store import Transaction

_LINKS_PER_SWEEP = 2000


class TrapFilter:
    """Applies known traps to links. It looks only at sites with `has_traps`, so most links cost nothing here."""

    def __init__(self, rules: TrapRules, expansion: Expansion) -> None:
        self._rules = rules
        self._expansion = expansion

    def hold_back(
        self, transaction: Transaction, candidates: Sequence[LinkCandidate], parents: Mapping[int, Link]
    ) -> HookResult:
        """Reject the candidates that are in a trap. For one with idle parameters, add the URL without them."""
        routes = [
            (each, parents[each.parent_id])
            for each in candidates
            if each.verdict.accepted and each.parent_id and not each.via and transaction.sites[each.url.site].has_traps
        ]
        _open_stats(transaction, {url for candidate, parent in routes for url in (candidate.url, parent.url)})
        changed, added = [], []
        for candidate, parent in routes:
            url, trap = candidate.url, self._rules.trap_between(transaction.pattern_stats, parent, candidate.url)
            if not trap and (idle := self._rules.idle_parameters(transaction.pattern_stats, url)):
                plain = without(url, {stats.key.parameter for stats in idle})
                if self._expansion.judge(parent, Edge(plain)).accepted:  # a rule may require the parameter
                    trap = idle[0]
                    added.append(candidate._replace(url=plain))
            if trap:
                verdict = candidate.verdict._replace(accepted=False, reason=reason_for(trap.key), trap=trap.key.id)
                changed.append(candidate._replace(verdict=verdict))
            elif _leads_to_junk(transaction, url):
                changed.append(candidate._replace(priority=JUNK_PRIORITY))
        return HookResult(changed, added)

    def sweep(self, transaction: Transaction, site: str) -> tuple[int, set[int]]:
        """Filter the head of a site's queue. Return the number of links changed, and the parents to judge again."""
        waiting = [link for link in transaction.links.best(site, _LINKS_PER_SWEEP) if link.parent_id and not link.trap]
        parents = transaction.links.by_id({link.parent_id for link in waiting if link.parent_id})
        _open_stats(transaction, {link.url for link in (*waiting, *parents.values())})
        changes, to_judge_again = [], set()
        for link in waiting:
            parent = parents[link.parent_id or 0]
            if link.via:
                continue
            trap = self._rules.trap_between(transaction.pattern_stats, parent, link.url)
            if not trap and (idle := self._rules.idle_parameters(transaction.pattern_stats, link.url)):
                trap = idle[0]
                to_judge_again.add(parent.id)  # `hold_back` then adds the link without the parameter
            if trap:
                changes.append(transitions.hold(link, reason_for(trap.key), trap.key.id))
            elif _leads_to_junk(transaction, link.url) and link.priority < JUNK_PRIORITY:
                changes.append(transitions.update(link, priority=JUNK_PRIORITY))
        transaction.links.apply(changes)
        return len(changes), to_judge_again


def _open_stats(transaction: Transaction, urls: Iterable[Url]) -> None:
    transaction.pattern_stats.open(key for url in urls for key in (*pattern_keys(url), *parameter_keys(url)))


def _leads_to_junk(transaction: Transaction, url: Url) -> bool:
    return is_mostly_junk(transaction.pattern_stats[pattern_keys(url)[0]])
