"""What `render: auto` costs beside `always`, and whether the browser's memory stays flat. Linux only.

Usage: python -m benchmarks.rendering [cpu | memory]
"""

import ctypes
import json
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import psutil

from tests.support.local_web import Answer, Site, Web, article, link_list, paragraphs
from tests.support.product import Project

_PR_SET_CHILD_SUBREAPER = 36
_APP = """fetch("/data" + location.pathname).then(answer => answer.json())
    .then(html => { document.getElementById("root").innerHTML = html; });"""
_COUNTER = "document.documentElement.dataset.seen = Date.now();"


def build_site(web: Web, count: int, scripted_one_in: int) -> Site:
    """All pages share one URL pattern, and all have a script. Each links to ten more."""
    scripts = {"/app.js": _APP, "/counter.js": _COUNTER}
    site = web.site({path: Answer(code, headers={"Content-Type": "text/javascript"}) for path, code in scripts.items()})
    for n in range(count):
        children = link_list(*(f"/pages/{child}" for child in range(10 * n + 1, min(10 * n + 11, count))))
        if (n + 1) % scripted_one_in:
            site.pages[f"/pages/{n}"] = article(f"Page {n}", after=f'{children}<script src="/counter.js"></script>')
        else:
            text = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs(n, 4))
            content = json.dumps(f"<article><h1>Page {n}</h1>{text}</article>{children}")
            site.pages[f"/data/pages/{n}"] = Answer(content, headers={"Content-Type": "application/json"})
            site.pages[f"/pages/{n}"] = f'<title>Page {n}</title><div id="root"></div><script src="/app.js"></script>'
    return site


@contextmanager
def project_for(site: Site, render: str) -> Iterator[Project]:
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(scratch)).write(seeds=[f"{site.url}/pages/0"], render=render)
        try:
            yield project
        finally:
            project.close()


def crawl(project: Project, watch: Callable[[list[psutil.Process]], None]) -> float:
    """Gives the CPU seconds of the crawl and of every process under it. `watch` is shown those as it runs."""
    before, process = resource.getrusage(resource.RUSAGE_CHILDREN), project.start()
    while process.poll() is None:
        with suppress(psutil.Error):
            watch([each for each in psutil.Process().children(recursive=True) if each.status() != "zombie"])
        time.sleep(0.2)
    if process.returncode:
        raise SystemExit(project.log())
    with suppress(ChildProcessError):
        while os.wait():  # for those that were orphaned
            pass
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare_cpu(web: Web) -> None:
    site, cpu, texts = build_site(web, 300, 10), {}, {}
    for mode in ("auto", "always"):
        with project_for(site, mode) as project:
            cpu[mode] = crawl(project, lambda _: None)
            pages = project.pages()
        texts[mode] = {url: page["text"] for url, page in pages.items() if page["text"]}
        rendered = sum("rendered" in page["details"] for page in pages.values())
        print(f"{mode}: {len(texts[mode])} pages with text, {rendered} kept as rendered, {cpu[mode]:.1f} s of CPU")
    same = sum(texts["auto"].get(url) == text for url, text in texts["always"].items())
    print(f"auto has the same text on {same} pages, for {cpu['auto'] / cpu['always']:.2f} of the CPU")
    counts: list[int] = []
    site = web.site({f"/pages/{n}": article(f"Page {n}", after=link_list(str((n + 1) % 100))) for n in range(100)})
    with project_for(site, "auto") as project:
        crawl(project, lambda processes: counts.append(len(processes)))
    print(f"a site without scripts, under auto: at most {max(counts)} process")


def compare_memory(web: Web) -> None:
    site, seen = build_site(web, 520, 1), list[tuple[int, float]]()

    def note(processes: list[psutil.Process]) -> None:
        rendered = sum(hit.path.startswith("/data") for hit in site.hits)
        seen.append((rendered, sum(process.memory_full_info().pss for process in processes) / 1e6))
        time.sleep(0.5)

    with project_for(site, "auto") as project:
        crawl(project, note)
    early, late = (median(size for pages, size in seen if abs(pages - mark) <= 15) for mark in (50, 500))
    peak = max(size for _, size in seen)
    print(
        f"memory: {early:.0f} MB after 50 pages, {late:.0f} MB after 500 ({late / early:.2f} times); peak {peak:.0f} MB"
    )


if __name__ == "__main__":
    parts = {"cpu": compare_cpu, "memory": compare_memory}
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # or an orphan's CPU time would go uncounted
    with Web() as test_web:
        for name in sys.argv[1:] or parts:
            parts.get(name, lambda _: sys.exit(__doc__))(test_web)
