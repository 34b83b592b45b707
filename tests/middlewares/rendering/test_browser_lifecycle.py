"""A crawl whose browser is killed, and which is then stopped."""

import os
import signal
import threading

import psutil
import pytest

from tests.support.local_web import Answer, tree
from tests.support.product import wait_until
from tests.support.script_pages import by_path, prose, shell, text_of


@pytest.mark.slow
def test_pages_survive_a_killed_browser_or_driver_and_a_stop_leaves_no_process(web, project, browser):
    released = threading.Event()

    def waits(hit):
        released.wait(60)
        return prose(hit.path)

    def family():
        return psutil.Process(crawl.pid).children(recursive=True)

    loads = "fetch('/data' + location.pathname).then(r => r.text()).then(t => root.innerHTML = t + '{}')"
    site = web.site({f"/{n}": shell(loads.format(f"<a href={n + 1}>Next</a>")) for n in range(3)})
    site.otherwise = lambda hit: waits(hit) if hit.path.startswith("/data") else Answer(status=404)
    plain = web.site(tree(1000))
    project.write(seeds=[f"{site.url}/0", plain.url], sites={plain.host: {"politeness": {"delay": "1s"}}})
    crawl, seen = project.start("--capacity", "1"), set()
    wait_until(lambda: "/data/0" in site.asked())
    enough = len(plain.hits) + 1
    wait_until(lambda: len(plain.hits) >= enough, 20)  # a page in the browser does not use up the capacity
    for n, victim in enumerate(["--remote-debugging-pipe", "run-driver"]):
        wait_until(lambda: f"/data/{n}" in site.asked())  # noqa: B023
        seen.update(family())
        next(each for each in family() if victim in " ".join(each.cmdline())).kill()
        site.pages[f"/data/{n}"] = prose(f"/data/{n}")
    wait_until(lambda: "/data/2" in site.asked())
    seen.update(family())
    os.killpg(crawl.pid, signal.SIGINT)
    crawl.wait(30)
    released.set()
    assert [line["text"].split("\n")[0] for line in by_path(project, site).values()] == [
        text_of(f"/data/{n}") for n in (0, 1)
    ]
    assert project.fate(f"{site.url}/2")[0] == "queued"
    assert "Traceback" not in project.log()
    wait_until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in seen), 10)
