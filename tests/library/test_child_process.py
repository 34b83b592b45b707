"""The child process of `Crawl.run`: what reaches it, what comes back, and how it ends."""

import asyncio
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from silkline import Crawl, SilklineError, UsageError
from tests.support.local_web import ALLOWED_RANGE, Answer, star
from tests.support.product import wait_until

SINKS = """
import os

class Noisy:
    def write(self, page):
        print("printed é")
        os.write(1, b"written\\n")

class Fatal:
    def write(self, page):
        os.kill(os.getpid(), 9)
"""
WATCHING = """
import silkline, threading
crawl = silkline.Crawl("crawl.yaml")
def run():
    try:
        print("ended:", crawl.run(watch=True)["ended"])
    except KeyboardInterrupt:
        print("raised, with workers:", crawl.status(workers=True))
def run_in_thread():
    threading.Thread(target=run).start()
    try:
        threading.Event().wait()
    except KeyboardInterrupt:
        pass  # the interpreter now waits for the thread
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sinks(tmp_path, monkeypatch):
    """Make the module `far_sinks` importable through this process's `sys.path` alone."""
    (tmp_path / "far").mkdir()
    (tmp_path / "far/far_sinks.py").write_text(SINKS)
    monkeypatch.syspath_prepend(tmp_path / "far")


def crawl_of(site, headers=None, **options):
    network = {"allow": [ALLOWED_RANGE], "headers": headers}
    return Crawl({"seeds": [site.url + "/"], "politeness": {"delay": "0s"}, "network": network, **options})


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_it_runs_again_inside_an_event_loop_and_in_a_thread(web, sinks, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as Jupyter sets it
    crawl = crawl_of(web.site(star(3)), stop_after={"pages": 3}, plugins={"page_sinks": ["far_sinks.Noisy"]})

    async def twice():
        return crawl.run(), await asyncio.to_thread(crawl.run)

    assert [summary["new_pages"] for summary in asyncio.run(twice())] == [3, 1]
    out, err = capsys.readouterr()
    assert (out, err.count("printed é"), err.count("written"), "\x1b" in err) == ("", 4, 4, False)


def test_a_run_without_a_fetched_seed_raises_with_the_reason(web):
    site = web.site({"/": Answer(status=404)})
    with pytest.raises(SilklineError) as raised:
        crawl_of(site).run()
    assert (type(raised.value), str(raised.value)) == (SilklineError, "No seed could be fetched.")
    assert raised.value.__notes__ == [f"{site.host}: HTTP 404 Not Found"]


def test_a_mistake_that_only_the_child_finds_is_a_usage_error(web):
    with pytest.raises(UsageError, match=r'<dict>: plugins.page_sinks\[0]: "absent.Sink" did not load'):
        crawl_of(web.site(), plugins={"page_sinks": ["absent.Sink"]}).run()


def test_a_child_that_is_killed_raises(web, sinks):
    with pytest.raises(SilklineError, match="was killed by signal 9"):
        crawl_of(web.site(star(1)), plugins={"page_sinks": ["far_sinks.Fatal"]}).run()


def test_a_script_that_is_also_a_plugin_does_not_start_crawls_without_end(web, project):
    project.write(seeds=[web.site().url], plugins={"page_sinks": ["both.Noisy"]})
    (project.folder / "both.py").write_text(f"{SINKS}\nimport silkline\nsilkline.Crawl('crawl.yaml').run()")
    assert "Put plugins in a module of their own" in project.execute(sys.executable, "both.py", status=1).stderr


@pytest.mark.slow
def test_a_dicts_secret_reaches_every_worker_but_no_file_and_no_process_list(web, tmp_path):
    site = web.site(star(1))
    crawl = crawl_of(site, {"Authorization": "Bearer hush-hush"})
    with ThreadPoolExecutor() as pool:
        running = pool.submit(crawl.run, watch=True, workers=2, capacity=5)
        wait_until(lambda: running.done() or (len(crawl.status(workers=True)) == 2 and len(site.asked()) == 2))
        capacities = [each["capacity"] for each in crawl.status(workers=True)]
        workers = [psutil.Process(each["pid"]) for each in crawl.status(workers=True)]
        visible = repr([(each.cmdline(), each.environ()) for each in workers])
        next(each for each in workers if each.ppid() == os.getpid()).send_signal(signal.SIGINT)
    assert running.result()["ended"] == "interrupted"
    assert (capacities, "hush-hush" in visible, any(map(is_running, workers))) == ([5, 5], False, False)
    assert {hit.headers["authorization"] for hit in site.hits if hit.path != "/robots.txt"} == {"Bearer hush-hush"}
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"hush-hush" in path.read_bytes()] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "send", "number", "printed"),
    [
        ("run()", os.kill, signal.SIGINT, "raised, with workers: []"),
        ("run()", os.killpg, signal.SIGINT, "raised, with workers: []"),
        ("run_in_thread()", os.killpg, signal.SIGINT, "ended: interrupted"),
        ("run()", os.kill, signal.SIGKILL, "Stopped: "),
    ],
    ids=["KeyboardInterrupt", "Ctrl-C", "Ctrl-C with a thread", "parent killed"],
)
def test_a_stop_ends_the_child_and_loses_nothing(web, project, call, send, number, printed):
    site = web.site(star(12))
    project.write(seeds=[site.url + "/"], politeness={"delay": "0.3s", "connections": 1})
    parent = project.start(command=[sys.executable, "-c", WATCHING + call])
    wait_until(lambda: len(site.asked()) >= 3)
    [child] = psutil.Process(parent.pid).children()
    send(parent.pid, number)
    parent.wait(20)
    wait_until(lambda: not is_running(child), 20)
    assert printed in project.log()
    assert "Traceback" not in project.log()
    assert 0 < len(project.pages()) < 13
    project.write(seeds=[site.url + "/"]).crawl()
    assert len(project.pages()) == 13
