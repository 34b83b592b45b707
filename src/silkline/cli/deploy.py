"""`silkline deploy`: uploads a crawl to Scrapyd servers and schedules its jobs."""

import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from silkline.cli.output import counted, err, out, print_json
from silkline.crawl.section_checks import check_shapes, misspellings, require_shareable_outputs
from silkline.deploy.contents import needed_files, omitted_sink_files
from silkline.deploy.egg import Egg, build_egg
from silkline.deploy.scrapyd_client import ScrapydClient, ScrapydError
from silkline.errors import UsageError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.messages import key_path
from silkline.rules.rule_tests import run_rule_tests
from silkline.rules.secrets import literal_secrets
from silkline.text import printable


@dataclass
class DeployReport:
    """The outcome of a deployment to one server."""

    server: str
    uploaded: bool = False
    jobs: list[str] = field(default_factory=list)
    already_running: list[str] = field(default_factory=list)
    error: str | None = None


def deploy_crawl(path: Path, urls: list[str], *, jobs: int, watch: bool, included: list[Path], as_json: bool) -> None:
    crawl_file = CrawlFile(path, fetching=False)
    servers = list({server.url: server for server in map(ScrapydClient, urls)}.values())
    if jobs and len(servers) > 1 and not (crawl_file.source.data.get("store") or {}).get("links"):
        raise UsageError(
            f"{path} has no store.links, so each of the {len(servers)} servers would crawl everything by itself. "
            "Name a PostgreSQL database there, or schedule on one server."
        )
    check_shapes(crawl_file)
    if jobs > 1:
        require_shareable_outputs(crawl_file)
    files = needed_files(crawl_file, included)
    _check(crawl_file)
    for warning in _warnings(crawl_file, files):
        err.print(printable(warning))
    egg, failed = build_egg(crawl_file, files), False
    for server in servers:
        report = _deploy(server, egg, jobs, watch=watch)
        if as_json:
            about_egg = {"project": egg.project, "version": egg.version, "crawl_file": egg.crawl_file}
            print_json({**asdict(report), "ok": not report.error, **about_egg, "files": [f.as_posix() for f in files]})
        elif report.uploaded:
            _print_upload(report, egg, len(files))
        _print_problems(report)
        failed |= bool(report.error)
    if failed:
        sys.exit(ScrapydError.exit_status)


def _check(crawl_file: CrawlFile) -> None:
    """Run the checks that need no secrets. Each server checks the environment variables and plugins itself."""
    for _ in crawl_file.seeds():
        pass
    if failed := [failure for failure in run_rule_tests(crawl_file) if failure]:
        raise UsageError("\n".join(failed))


def _warnings(crawl_file: CrawlFile, files: list[Path]) -> Iterator[str]:
    place = crawl_file.source.place
    yield from misspellings(crawl_file)
    for location, _ in literal_secrets(crawl_file.source):
        yield (
            f"{place(location)}: {key_path(location)} holds a literal password, which the egg carries to each server. "
            "Write ${NAME}, and set that variable for Scrapyd."
        )
    for location, name in omitted_sink_files(crawl_file, files):
        yield f'{place(location)}: "{name}" is taken for output and stays here. If the sink reads it, use --include.'


def _deploy(server: ScrapydClient, egg: Egg, jobs: int, *, watch: bool) -> DeployReport:
    report = DeployReport(server.url)
    try:
        server.upload(egg)
        report.uploaded = True
        report.already_running = server.running_jobs(egg)
        for _ in range(jobs):
            report.jobs.append(server.schedule(egg, watch=watch))
    except ScrapydError as error:
        report.error = str(error)
    return report


def _print_upload(report: DeployReport, egg: Egg, files: int) -> None:
    lines = [f"{report.server}: uploaded {counted(files, 'file')} as project {egg.project}, version {egg.version}."]
    if report.jobs:
        lines.append(f"  Scheduled {counted(len(report.jobs), 'job')}: {', '.join(report.jobs)}")
    elif not report.error:
        lines.append("  Nothing was scheduled. Add --schedule, or schedule its spider focused through Scrapyd.")
    lines.append(f"  Once a job has started, status and export take {egg.crawl_file} in Scrapyd's folder.")
    for line in lines:
        out.print(printable(line))


def _print_problems(report: DeployReport) -> None:
    if report.already_running:
        err.print(
            printable(
                f"{report.server}: an earlier version is still running, as {', '.join(report.already_running)}. "
                "If you have edited the crawl, cancel that first: a new job may refuse to join it."
            )
        )
    if report.error:
        err.print(printable(f"{report.server}: {report.error}"))
