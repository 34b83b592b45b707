"""The harvest rate of a focused crawl, replayed on Wikispeedia: the share of fetched pages that are on topic.

    python -m benchmarks.focus pages.jsonl.bz2 [--topics main|tuning|unseen] [--given both|examples|keywords]

A crawl starts from five on-topic articles, or with `--given keywords` from 200 articles on other subjects. It then
fetches two thirds as many pages as the topic has, at most 200. As in the scheduler, a link is scored when a parent
is seen, and otherwise only a bounded number of waiting links are. F1 is that of the labels given during the crawl.
"""

import argparse
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from heapq import nsmallest
from pathlib import Path
from random import Random
from statistics import mean

from benchmarks.wikispeedia import Encyclopedia
from silkline.model.pages import ON_TOPIC
from silkline.model.urls import split
from silkline.plugins import PendingLink, Topic
from silkline.schedulers.grading.classifier import TopicClassifier
from silkline.schedulers.grading.link_evidence import from_parent, merge, pack_evidence, unpack_evidence
from silkline.schedulers.grading.link_model import LinkModel
from silkline.schedulers.grading.page_sample import PageSample, excerpt, is_article
from silkline.schedulers.queues.levels import priority_for, protected_start

TOPICS = {
    # The scorers' constants were chosen on "tuning" and "main". "unseen" had no part in that.
    "main": {
        "Science.Biology": "biology species animal plant organism",
        "Science.Physics": "physics energy particle astronomy planet",
        "Music": "music song band instrument composer",
        "Religion": "religion god faith worship",
    },
    "tuning": {
        "Science.Chemistry": "chemistry element compound acid reaction",
        "Mathematics": "mathematics theorem algebra geometry number",
        "History.Military_History_and_War": "war battle army military",
        "Everyday_life.Food_and_agriculture": "food crop fruit cooking agriculture",
        "Language_and_literature": "language literature novel poem writer",
        "History": "history war empire century dynasty",
        "Geography.African_Geography": "africa african",
    },
    "unseen": {
        "IT": "computer software internet programming",
        "Science.Biology.Health_and_medicine": "health disease medicine treatment",
        "Everyday_life.Sports": "sport team championship player",
        "Art": "art painting artist sculpture",
        "Business_Studies": "business economics company market currency",
        "Geography.Storms": "storm hurricane cyclone",
        "Science.Biology.Birds": "bird nest plumage",
        "History.Ancient_History_Classical_History_and_Mythology": "ancient roman greek mythology empire",
    },
}
REGRADE_EVERY, REGRADED_BEST, REGRADED_IN_TURN = 5, 100, 100
CPU: Counter[str] = Counter()


@contextmanager
def timed(step: str) -> Iterator[None]:
    began = time.process_time()
    yield
    CPU[step] += time.process_time() - began


@dataclass
class Row:
    depth: int
    evidence: bytes | None = None
    priority: int | None = None


class Replay:
    def __init__(self, site: Encyclopedia, keywords: list[str], seeds: list[str], random: Random) -> None:
        self.site, self.random = site, random
        self.topic = Topic(keywords=keywords)
        self.classifier, self.model, self.sample = TopicClassifier(), LinkModel(self.topic), PageSample()
        self.waiting = {url: Row(0, priority=-1) for url in seeds}
        self.in_turn: deque[str] = deque()
        self.relevance: dict[str, float] = {}
        self.refit()

    def run(self, pages: int, *, seeds_are_examples: bool) -> dict[str, float]:
        while self.waiting and len(self.relevance) < pages:
            self.fetch(self.lease(), seeds_are_examples)
            if self.sample.needs_refit:
                self.refit()
            if len(self.relevance) % REGRADE_EVERY == 0:
                self.regrade()
        return self.relevance

    def lease(self) -> str:
        best = min(self.waiting, key=self.priority)
        if self.priority(best) >= 0 and (start := protected_start(self.random)):
            return min((url for url in self.waiting if self.priority(url) >= start), key=self.priority, default=best)
        return best

    def fetch(self, url: str, seeds_are_examples: bool) -> None:
        key, link, (page, edges, nearby) = split(url).key, self.pending(url), self.site.read(url)
        del self.waiting[url]
        if link.depth == 0 and seeds_are_examples and is_article(page, (edge.text for edge in edges)):
            self.topic = replace(self.topic, relevant=[*self.topic.relevant, excerpt(page)])
            self.refit()
        with timed("classify"):
            self.relevance[url] = value = self.classifier.relevance([page])[0]
            self.sample.admit(key, page, on_topic=value >= ON_TOPIC)
        if link.depth:
            with timed("learn"):
                self.model.learn([link], [value])
        open_edges = [edge for edge in edges if edge.url.href not in self.relevance]
        with timed("merge"):
            for edge in open_edges:
                if edge.url.href not in self.waiting:
                    self.in_turn.append(edge.url.href)
                row = self.waiting.setdefault(edge.url.href, Row(link.depth + 1))
                words = nearby.get(edge.url.key, "")
                said = from_parent(
                    key=key,
                    value=value,
                    detour=link.evidence.detour,
                    anchor=edge.text,
                    nearby=words,
                    leaning=self.model.leaning(words),
                )
                row.evidence = pack_evidence(merge(unpack_evidence(row.evidence), said))
                row.depth = min(row.depth, link.depth + 1)
        with timed("vocabulary"):
            self.model.update_vocabulary([page], [value])
        with timed("score"):
            self.grade([edge.url.href for edge in open_edges])

    def refit(self) -> None:
        with timed("refit"):
            sample = self.sample.take()
            self.classifier.fit(self.topic, sample)
            pages = list({page.url: page for page in [*self.topic.relevant, *sample]}.values())
            self.model.update_vocabulary(pages, self.classifier.relevance(pages), reset=True)

    def regrade(self) -> None:
        turn: list[str] = []
        while self.in_turn and len(turn) < REGRADED_IN_TURN:
            if (url := self.in_turn.popleft()) in self.waiting:
                turn.append(url)
        self.in_turn += turn
        best = nsmallest(REGRADED_BEST, self.waiting, key=self.priority)
        with timed("regrade"):
            self.grade(list(dict.fromkeys(best + turn)))

    def grade(self, urls: Sequence[str]) -> None:
        urls = [url for url in urls if self.waiting[url].depth]
        for url, weight in zip(urls, self.model.score([self.pending(url) for url in urls]), strict=True):
            self.waiting[url].priority = priority_for(weight, self.random, self.waiting[url].priority)

    def pending(self, url: str) -> PendingLink:
        row = self.waiting[url]  # every URL here has the same pattern, so its counts would say nothing
        return PendingLink(url=url, depth=row.depth, evidence=unpack_evidence(row.evidence), pattern="/w/*")

    def priority(self, url: str) -> int:
        return self.waiting[url].priority


def breadth_first(site: Encyclopedia, seeds: list[str], count: int) -> list[str]:
    order, waiting = dict.fromkeys(seeds), deque(seeds)
    while waiting and len(order) < len(seeds) + count:
        new = [edge.url.href for edge in site.read(waiting.popleft()).edges if edge.url.href not in order]
        order |= dict.fromkeys(new)
        waiting += new
    return list(order)[len(seeds) :][:count]


def crawl(site: Encyclopedia, category: str, keywords: str, given: str, seed: int) -> tuple[float, float, float]:
    """Gives the harvest rate, that of a breadth-first crawl, and F1."""
    members, random = site.in_category(category), Random(str(seed))
    wanted, budget = set(members), min(200, len(members) * 2 // 3)
    if given == "keywords":
        seeds = random.sample([url for url in site.articles if url not in wanted], 200)
    else:
        seeds = random.sample([url for url in members if len(site.articles[url]["links"]) >= 5], 5)
    replay = Replay(site, [] if given == "examples" else keywords.split(), seeds, random)
    relevance = replay.run(len(seeds) + budget, seeds_are_examples=given != "keywords")
    CPU["pages"] += len(relevance)
    fetched = set(relevance).difference(seeds)
    hits, accepted = fetched & wanted, {url for url in fetched if relevance[url] >= ON_TOPIC}
    plain = wanted.intersection(breadth_first(site, seeds, budget))
    return len(hits) / budget, len(plain) / budget, 2 * len(hits & accepted) / max(len(hits) + len(accepted), 1)


def report(site: Encyclopedia, topics: dict[str, str], given: str, runs: int) -> None:
    print(f"{'':36}{'harvest':>8}{'breadth':>8}{'F1':>6}  harvest of each run")
    table = {
        category: [crawl(site, category, keywords, given, seed + 1) for seed in range(runs)]
        for category, keywords in topics.items()
    }
    table["mean"] = [tuple(map(mean, zip(*run, strict=True))) for run in zip(*table.values(), strict=True)]
    for name, results in table.items():
        harvest, plain, f1 = map(mean, zip(*results, strict=True))
        print(f"{name[:35]:36}{harvest:8.2f}{plain:8.2f}{f1:6.2f} ", *(f"{result[0]:.2f}" for result in results))
    pages = CPU.pop("pages")
    print("CPU ms a page:", ", ".join(f"{step} {1000 * seconds / pages:.2f}" for step, seconds in CPU.items()))
    CPU.clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, help="rows of id, title, categories, links and text, as *.jsonl.bz2")
    parser.add_argument("--topics", choices=TOPICS, default="main")
    parser.add_argument("--given", choices=["both", "examples", "keywords"], default="both")
    parser.add_argument("--runs", type=int, default=5, help="for each topic, each with other seeds")
    options = parser.parse_args()
    report(Encyclopedia(options.file), TOPICS[options.topics], options.given, options.runs)


if __name__ == "__main__":
    main()
