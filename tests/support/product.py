"""Runs the installed commands in a scratch folder, as a user would."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import yaml
from typer.testing import CliRunner

from tests.support.forks import run_forked
from tests.support.local_web import ALLOWED_RANGE

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "crawl.yaml"
        self.env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        self.processes = []

    def write(self, **options):
        """A crawl file that is quick unless it says otherwise, and may reach the test web."""
        options["politeness"] = {"delay": "0s", "connections": 4, **options.get("politeness", {})}
        options["network"] = {"allow": [ALLOWED_RANGE], **options.get("network", {})}
        self.file.write_text(yaml.safe_dump(options, allow_unicode=True, sort_keys=False))
        return self

    def command(self, verb, *arguments):
        return [str(BIN / "silkline"), verb, self.file.name, *arguments]

    def execute(self, *command, status=0, **options):
        options = {"cwd": self.folder, "env": self.env, "timeout": 200, **options}
        # An interpreter reads these variables only as it starts.
        is_usual = all(os.environ.get(name) == options["env"].get(name) for name in ("PYTHONPATH", "PYTHONIOENCODING"))
        is_forkable = command[0] in (str(BIN / "silkline"), str(BIN / "scrapy"))
        if is_forkable and is_usual and options.keys() == {"cwd", "env", "timeout"}:
            done = run_forked(command, **options)
        else:
            done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stderr
        return done

    def run(self, verb, *arguments, **options):
        done = self.execute(*self.command(verb, *arguments), **options)
        assert "Traceback" not in done.stderr
        return done

    def crawl(self, *arguments, **options):
        return self.run("crawl", *arguments, **options)

    def start(self, *arguments, command=None):
        """The crawl, in the background. What it prints goes to `log()`."""
        with (self.folder / "log").open("a") as log:
            command = command or self.command("crawl", *arguments)
            options = {"cwd": self.folder, "env": self.env, "start_new_session": True}
            self.processes.append(subprocess.Popen(command, stdout=log, stderr=log, **options))
        return self.processes[-1]

    def log(self):
        return (self.folder / "log").read_text()

    def lines(self, verb, *arguments):
        return [json.loads(line) for line in self.run(verb, "--json", *arguments).stdout.splitlines()]

    def look(self, verb, *arguments):
        """Like `lines`, but in this process, which spares the suite hundreds of starts."""
        from silkline.cli.app import app

        with mock.patch.dict(os.environ, self.env), contextlib.chdir(self.folder):
            done = CliRunner().invoke(app, [verb, self.file.name, "--json", *arguments], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return [json.loads(line) for line in done.stdout_bytes.splitlines()]

    def pages(self, *arguments, labelled_too=True):
        lines = self.look("export", *arguments, *["--all"] * labelled_too)
        pages = {line["url"]: line for line in lines}
        assert len(pages) == len(lines), "a page was exported twice"
        return pages

    def status(self):
        return self.look("status")

    def explain(self, url):
        """In this process, since tests ask it hundreds of times. The tests of cli/ run the command itself."""
        from silkline.cli.explain import explanation_of
        from silkline.model.urls import parse
        from silkline.rules.crawl_file import CrawlFile

        return explanation_of(CrawlFile(self.file, fetching=False), parse(url))

    def fate(self, url):
        explanation = self.explain(url)
        return explanation["state"], explanation["reason"]

    def close(self):
        for process in self.processes:
            if process.poll() is None:
                os.killpg(process.pid, 9)
                process.wait()


def wait_until(condition, seconds=90):
    deadline, pause = time.monotonic() + seconds, 0.005
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(pause)
        pause = min(1.05 * pause, 0.02)
