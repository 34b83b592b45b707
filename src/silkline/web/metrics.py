"""Prometheus metrics for the crawl. No label holds a site, a URL or a worker, so the number of series is fixed."""

from collections.abc import Mapping
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric


class _TotalsCollector:
    def __init__(self, totals: Mapping[str, Any]) -> None:
        self._totals = totals

    def collect(self) -> list[Metric]:
        totals, sites, workers = self._totals, self._totals["site_counts"], self._totals["workers"]
        gauges = {
            "sites": ("Sites with a link that was not rejected.", sites["in_use"]),
            "sites_with_problem": ("Sites that are failing or paused.", sites["with_problem"]),
            "sites_paused": ("Sites that are paused until the operator resumes them.", sites["paused"]),
            "workers": ("Living workers.", len(workers)),
            "worker_load": ("Requests under way.", sum(worker["load"] for worker in workers)),
            "worker_capacity": ("The most that can be under way.", sum(worker["capacity"] for worker in workers)),
            "harvest_ratio": ("The harvest rate over all pages.", totals["harvest_rate"]),
            "recent_harvest_ratio": ("The harvest rate over the latest pages.", totals["recent_harvest_rate"]),
            "unsent_pages": ("Pages that the search server has not had yet.", totals["unsent"]),
            "refused_pages": ("Pages that the search server has refused.", totals["refused"]),
        }
        links = GaugeMetricFamily("silkline_links", "Links in each state.", labels=["crawl", "state"])
        fetches = CounterMetricFamily("silkline_fetches", "Fetches of each traffic type.", labels=["crawl", "traffic"])
        for family, counts in ((links, totals["states"]), (fetches, totals["traffic"])):
            for label, count in counts.items():
                family.add_metric([totals["name"], label.value], count)
        families: list[Metric] = [links, fetches]
        for name, (meaning, value) in gauges.items():
            if value is not None:
                families.append(gauge := GaugeMetricFamily(f"silkline_{name}", meaning, labels=["crawl"]))
                gauge.add_metric([totals["name"]], value)
        return families


def exposition(totals: Mapping[str, Any]) -> bytes:
    """Render the totals in Prometheus's text format."""
    return generate_latest(_TotalsCollector(totals))
