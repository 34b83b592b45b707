"""The progress display of `silkline crawl`."""

import os
import pty
import subprocess

from tests.support.local_web import robots, star
from tests.support.product import wait_until


def test_plain_progress_says_why_the_crawl_waits(web, project):
    site = web.site({**star(1), "/robots.txt": robots("User-agent: *\nCrawl-delay: 50")})
    project.write(seeds=[site.url + "/"]).start()
    wait_until(lambda: f"for {site.host}: Crawl-delay of 50s" in project.log())
    assert "\x1b" not in project.log()
    assert "running with 1 worker" in project.run("status").stdout


def test_progress_is_live_on_a_terminal(web, project):
    project.write(seeds=[web.site(star(2, delay=0.5)).url + "/"])
    terminal, child = pty.openpty()
    process = subprocess.Popen(
        project.command("crawl"), cwd=project.folder, stderr=child, env=project.env | {"TERM": "xterm"}
    )
    os.close(child)
    shown = b""
    while b"Next:" not in shown:
        shown += os.read(terminal, 65_536)
    assert process.wait() == 0
    os.close(terminal)
    assert shown.count(b"\r\x1b[2K") > 2
    assert b" queued, 0 failed" in shown
