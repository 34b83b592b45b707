"""`silkline deploy`, against real Scrapyd servers on loopback."""

import json
import os
import re
import signal
import socket
import subprocess
from base64 import b64encode
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import trustme

from tests.conftest import unavailable
from tests.support.local_web import Answer, linking, page, star
from tests.support.manual_pages import section
from tests.support.product import BIN, Project, wait_until

pytestmark = pytest.mark.slow

PROJECT = "silkline-crawl"


class Scrapyd:
    def __init__(self, folder, env):
        folder.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as probe:  # Scrapyd does not take port 0
            self.port = probe.getsockname()[1]
        (folder / "scrapyd.conf").write_text(f"[scrapyd]\nhttp_port = {self.port}\npoll_interval = 0.1\n")
        self.folder, self.env, self.log = folder, env, folder / "scrapyd.log"
        self.crawl = Project(folder / env.get("SILKLINE_HOME", "") / "silkline-crawls/crawl")
        with self.log.open("w") as log:
            options = {"cwd": folder, "env": env, "start_new_session": True}
            self.process = subprocess.Popen([BIN / "scrapyd"], stdout=log, stderr=log, **options)

    @property
    def url(self):
        wait_until(lambda: "starting on" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.logs()
        return f"http://127.0.0.1:{self.port}"

    def ask(self, endpoint, **fields):
        request = Request(f"{self.url}/{endpoint}", urlencode(fields).encode() or None)
        login = f"{self.env.get('SCRAPYD_USERNAME')}:{self.env.get('SCRAPYD_PASSWORD')}"
        request.add_header("Authorization", "Basic " + b64encode(login.encode()).decode())
        with build_opener(ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def wait_for_jobs(self, count):
        wait_until(lambda: self.log.read_text().count("Process finished") >= count or "died" in self.log.read_text())
        assert "died" not in self.log.read_text(), self.logs()

    def logs(self):
        return "".join(path.read_text() for path in self.folder.rglob("*.log"))

    def close(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)  # its jobs too
            self.process.wait()


@pytest.fixture
def scrapyd(project, tmp_path_factory):
    """Starts a server, with these further environment variables."""
    if not (BIN / "scrapyd").exists():
        unavailable("Scrapyd is not installed")
    project.env = {name: value for name, value in project.env.items() if not name.startswith(("SCRAPY", "SILKLINE"))}
    started = []

    def start(**env):
        started.append(Scrapyd(tmp_path_factory.mktemp("server") / "scrapyd", project.env | env))
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture
def dead_url():
    with socket.socket() as held:  # bound but not listening, so it refuses and nothing else can take the port
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def write_files(project, files):
    for name, text in files.items():
        (project.folder / name).parent.mkdir(exist_ok=True)
        (project.folder / name).write_text(text)


def failure(project, *arguments, status=1):
    [line] = project.run("deploy", *arguments, status=status).stderr.splitlines()
    return line


FILTER = """
from pathlib import Path
from wording import REASON

class Listed:
    def __init__(self, words: Path):
        print("plugins may print")
        self.words = words.read_text().split() + Path(__file__).with_name("more.txt").read_text().split()

    def reject(self, link):
        return REASON if any(word in link.url for word in self.words) else None
"""


def test_jobs_that_start_together_share_a_crawl_with_its_plugin_and_files(web, project, scrapyd):
    server, pages = scrapyd(), star(30, delay=0.05)
    site = web.site({**pages, "/0": linking("/ads", "/shop")})
    trustme.CA().cert_pem.write_to_path(project.folder / "ca.pem")
    needed = {
        "lists/seeds.txt": site.url,
        "filters/__init__.py": "",
        "filters/listed.py": FILTER,
        "filters/more.txt": "shop",
        "wording.py": "REASON = 'it is listed'",
        "words.txt": "ads",
        "notes.txt": "",
    }
    write_files(project, {**needed, "unrelated.py": "", "filters/.env": ""})
    project.write(
        seeds=[{"file": "lists/seeds.txt"}],
        sites={"example.com": {"network": {"ca_file": "ca.pem"}}},
        plugins={"link_filters": [{"use": "filters.listed.Listed", "options": {"words": "words.txt"}}]},
    )
    [report] = project.lines("deploy", "--to", server.url, "--jobs", "3", "--include", "notes.txt")
    assert set(report["files"]) == {*needed, "crawl.yaml", "ca.pem"}
    assert len(report["jobs"]) == 3
    server.wait_for_jobs(3)
    assert sorted(site.asked()) == sorted(pages)
    assert server.folder / report["crawl_file"] == server.crawl.file
    assert str(server.crawl.file) in server.logs()
    assert len(server.crawl.pages()) == server.crawl.status()[0]["stored"] == len(pages)
    assert "it is listed" in server.crawl.fate(site.url + "/shop")[1]
    assert server.ask(f"listspiders.json?project={PROJECT}")["spiders"] == ["focused"]


def test_every_server_is_tried_and_reported(project, scrapyd, dead_url):
    first, second = scrapyd(), scrapyd()
    project.write(seeds=[dead_url])
    servers = ["--to", first.url, "--to", dead_url, "--to", second.url]
    assert "no store.links" in failure(project, *servers, "--schedule", status=2)
    assert first.ask("listprojects.json")["projects"] == []
    reports = [json.loads(line) for line in project.run("deploy", *servers, "--json", status=1).stdout.splitlines()]
    assert [(each["server"], each["ok"]) for each in reports] == [
        (first.url, True),
        (dead_url, False),
        (second.url, True),
    ]
    for server in (first, second):
        assert server.ask(f"listversions.json?project={PROJECT}")["versions"] == [reports[0]["version"]]
        assert server.ask("daemonstatus.json")["running"] == 0


def test_jobs_on_two_servers_share_one_crawl_in_postgresql(web, project, scrapyd, postgres):
    url = postgres.url_with_password(postgres.PASSWORD)
    servers, sites = [scrapyd(LINKS=url) for _ in range(2)], [web.site(star(15, delay=0.3)) for _ in range(6)]
    project.write(seeds=[site.url + "/" for site in sites], store={"links": "${LINKS}"}, politeness={"connections": 1})
    project.run("deploy", "--schedule", *(f"--to={server.url}" for server in servers))
    project.env["LINKS"] = url
    wait_until(lambda: len(project.pages()) == 96)
    assert sum(len(site.asked()) for site in sites) == 96


def test_a_cancelled_job_is_resumed(web, project, scrapyd):
    server, site = scrapyd(), web.site(star(20))
    project.write(seeds=[site.url], politeness={"delay": "0.15s", "connections": 1})
    [report] = project.lines("deploy", "--to", server.url, "--schedule")
    wait_until(lambda: len(site.asked()) >= 4)
    server.ask("cancel.json", project=PROJECT, job=report["jobs"][0])
    server.wait_for_jobs(1)
    assert len(site.asked()) < len(site.pages)
    server.ask("schedule.json", project=PROJECT, spider="focused")
    server.wait_for_jobs(2)
    assert sorted(site.asked()) == sorted(site.pages)


def test_a_new_version_is_an_edit_and_keeps_what_the_sinks_wrote(web, project, scrapyd):
    server = scrapyd(SILKLINE_HOME="elsewhere")
    site = web.site({"/": linking("/a", "/b"), "/a": page("a"), "/b": page("b")})
    plugins = {"page_sinks": [{"use": "jsonl", "options": {"path": "pages.jsonl"}}]}
    write_files(project, {"seeds.txt": site.url, "pages.jsonl": "from a local run\n"})
    project.write(seeds=[{"file": "seeds.txt"}], deny=["/b$"], plugins=plugins)
    assert '"pages.jsonl" is taken for output' in project.run("deploy", "--to", server.url, "--schedule").stderr
    server.wait_for_jobs(1)
    project.write(seeds=[site.url], plugins=plugins).run("deploy", "--to", server.url, "--schedule")
    server.wait_for_jobs(2)
    assert site.asked() == ["/", "/a", "/b"]
    assert len((server.crawl.folder / "pages.jsonl").read_text().splitlines()) == 3
    assert not (server.crawl.folder / "seeds.txt").exists()


def test_a_job_of_an_earlier_version_is_named(web, project, scrapyd):
    server, site = scrapyd(), web.site(star(100))
    project.write(seeds=[site.url], politeness={"delay": "2s", "connections": 1})
    [report] = project.lines("deploy", "--to", server.url, "--schedule")
    wait_until(lambda: site.hits)
    assert f"still running, as {report['jobs'][0]}" in project.run("deploy", "--to", server.url).stderr


def test_a_login_comes_from_the_url_or_the_environment(project, scrapyd, dead_url):
    login = {"SCRAPYD_USERNAME": "ops", "SCRAPYD_PASSWORD": "open/se@same"}
    server = scrapyd(**login)
    project.write(seeds=[dead_url])
    assert "asks for a login" in failure(project, "--to", server.url)
    refused = failure(project, "--to", server.url.replace("//", "//ops:mistaken@"))
    assert refused.startswith(f"{server.url}: it refused the login")
    done = project.run("deploy", "--to", server.url.replace("//", "//ops:open%2Fse%40same@"))
    project.env |= login
    assert project.lines("deploy", "--to", server.url)[0]["ok"]
    assert not re.search("mistaken|same", refused + done.stdout + done.stderr + server.logs())


CARELESS_SINK = """
import logging

class Sink:
    def __init__(self, key: str, database: str):
        self.login = f"{key} at {database}"

    def write(self, page):
        try:
            raise OSError(self.login)
        except OSError:
            logging.getLogger("sink").exception("could not log in with %s", self.login)
"""


def test_secrets_are_read_on_the_server_and_shown_nowhere(web, project, scrapyd):
    server, site = scrapyd(SITE_TOKEN="token-hunter2"), web.site(star(1))
    write_files(project, {"careless.py": CARELESS_SINK})
    options = {"key": "${SITE_TOKEN}", "database": "postgresql://crawler:literal-hunter2@db/crawl"}
    project.write(
        seeds=[site.url],
        network={"headers": {"Authorization": "Bearer ${SITE_TOKEN}"}},
        plugins={"page_sinks": [{"use": "careless.Sink", "options": options}]},
    )
    done = project.run("deploy", "--to", server.url, "--schedule")
    [warning] = done.stderr.splitlines()
    assert "options.database holds a literal password" in warning
    server.wait_for_jobs(1)
    assert site.hits[-1].headers["authorization"] == "Bearer token-hunter2"
    assert "could not log in with *** at" in server.logs()
    assert "args=[" in server.logs()
    assert "hunter2" not in done.stdout + done.stderr + server.logs() + str(server.ask("listjobs.json"))


def test_an_upload_that_could_not_run_is_taken_back(project, scrapyd, dead_url):
    server = scrapyd()
    [good] = project.write(seeds=[dead_url]).lines("deploy", "--to", server.url)
    project.write(seeds=[dead_url], network={"headers": {"X-Key": "${SITE_TOKEN}"}})
    assert re.search(r"there: crawl.yaml:\d+: .* SITE_TOKEN is not set", failure(project, "--to", server.url))
    project.write(seeds=[dead_url], plugins={"listeners": ["absent.Listener"]})
    assert "No module named 'absent'" in failure(project, "--to", server.url)
    assert server.ask(f"listversions.json?project={PROJECT}")["versions"] == [good["version"]]


def test_a_server_without_silkline_says_so(project, scrapyd, dead_url):
    # The server shares this environment, so a module that fails as a missing one does stands in for its absence.
    write_files(project, {"hidden/silkline.py": "raise ModuleNotFoundError(\"No module named 'silkline'\")"})
    server = scrapyd(PYTHONPATH=str(project.folder / "hidden"))
    assert "silkline is not installed there" in failure(project.write(seeds=[dead_url]), "--to", server.url)
    assert server.ask("listprojects.json")["projects"] == []


def test_a_wrong_url_gives_one_line_and_gets_no_egg(web, project, dead_url):
    site = web.site({"/page/daemonstatus.json": page("hello"), "/api/daemonstatus.json": Answer("[]")})
    project.write(seeds=[site.url])
    for url, cause in {
        dead_url: "Connection refused",
        site.url: "answered 404",
        site.url + "/page": "not one of Scrapyd's",
        site.url + "/api": "not one of Scrapyd's",
        "ops:hunter2@" + dead_url.removeprefix("http://"): "not an http or https URL",
        "http://ops:hunter2#@[": "not an http or https URL",
    }.items():
        line = failure(project, "--to", url)
        assert cause in line
        assert "hunter2" not in line
    assert {hit.method for hit in site.hits} == {"GET"}


@pytest.mark.parametrize("name", ["../seeds.txt", "~/seeds.txt", "{folder}/seeds.txt"])
def test_a_path_that_the_server_would_not_find_is_refused(project, dead_url, name):
    write_files(project, {"seeds.txt": dead_url})
    project.write(seeds=[{"file": name.format(folder=project.folder)}])
    line = failure(project, "--to", dead_url, status=2)
    assert re.match(r"crawl.yaml:2: seeds\[0].file: .* would not be found on the server", line)


COMPONENTS = {
    "shop.py": "from silkline.spiders.focused import FocusedSpider\nclass Prices(FocusedSpider): name = 'prices'",
    "signing.py": (
        "from naming import HEADER\nclass Signer:\n"
        "    def process_request(self, request):\n        request.headers[HEADER] = 'signed'\n"
    ),
    "naming.py": "HEADER = 'X-Key'",
    "monitors.py": "class Suite: ...",
    "unused.py": "",
}


def test_the_scrapy_section_and_its_modules_run_on_the_server(web, project, scrapyd):
    site, server = web.site(star(2)), scrapyd(PASS="open sesame")
    write_files(project, COMPONENTS)
    settings = {"SILKLINE_SPIDER": "shop.Prices", "DOWNLOADER_MIDDLEWARES": {"signing.Signer": 543}}
    settings |= {"FEEDS": {"%(name)s.jsonl": {}}, "MAIL_PASS": "${PASS}", "MONITORS": ["monitors.Suite"]}
    project.write(seeds=[site.url + "/"], scrapy=settings)
    [report] = project.lines("deploy", "--to", server.url, "--schedule")
    assert report["files"] == ["crawl.yaml", "monitors.py", "naming.py", "shop.py", "signing.py"]
    server.wait_for_jobs(1)
    assert {hit.headers["x-key"] for hit in site.hits if hit.path != "/robots.txt"} == {"signed"}
    assert len((server.crawl.folder / "prices.jsonl").read_text().splitlines()) == 3
    assert "'MAIL_PASS': '***'" in server.logs()
    assert "no effect" not in server.logs()

    project.write(seeds=[site.url + "/"], scrapy={"EXTENSIONS": {"signing.Absent": 0}})
    assert re.search(r"cannot run there: crawl.yaml:\d+: scrapy.EXTENSIONS", failure(project, "--to", server.url))


def test_the_manuals_steps_deploy_a_scrapy_project(web, project, scrapyd):
    site, server = web.site({"/": page("home"), "/more": page("more")}), scrapyd()
    project.execute(BIN / "scrapy", "startproject", "shop", ".")
    steps = section("docs/scrapyd.md", "## A Scrapy project")
    steps = steps.replace("http://localhost:6800", server.url).replace("https://news.example.com", site.url)
    for name, text in re.findall(r"```\w+\n# (?:add to )?(\S+)\n(.*?)```", steps, re.S):
        with (project.folder / name).open("a") as file:
            file.write(text)
    deploy, schedule = re.search(r"```sh\n(.*?)```", steps, re.S)[1].splitlines()

    def run_job(number):
        program, *arguments = deploy.split()
        assert json.loads(project.execute(BIN / program, *arguments).stdout)["spiders"] == 1
        server.ask("schedule.json", **dict(re.findall(r"-d (\w+)=(\S+)", schedule)))
        wait_until(lambda: len(re.findall("Process (finished|died)", server.log.read_text())) == number)

    run_job(1)
    [status] = re.findall(r"^    silkline (status .*)", steps, re.M)
    assert site.host in project.execute(BIN / "silkline", *status.split(), cwd=server.folder).stdout
    assert "WARNING" not in "".join(path.read_text() for path in server.folder.glob("logs/**/*.log"))

    write_files(
        project, {"shop/seeds.txt": f"{site.url}/\n{site.url}/more", "shop/news.yaml": "seeds: {file: seeds.txt}"}
    )
    run_job(2)
    assert site.asked() == ["/", "/more"], "a new version resumes the same store"

    (project.folder / "shop/news.yaml").unlink()
    run_job(3)
    assert "shop/news.yaml is not in the project's egg. Add it to package_data in setup.py" in server.logs()
