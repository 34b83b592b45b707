"""Runs the commands on a page of the manual, and compares their output with what the page shows.

A block that begins with `# NAME.yaml` is saved, and one with `# add to NAME.yaml` is appended.
In a `console` block, `$ ` starts a command and `...` stands for any lines. A command may end in `# leave it running` or
`# it fails`.
"""

import contextlib
import os
import re
import shlex
import signal
import socket
import subprocess
import time
from collections import Counter
from unittest import mock

from typer.testing import CliRunner

from silkline.cli.app import app
from tests.support.manual_pages import fenced, file_named_by
from tests.support.product import BIN, wait_until

_VARYING = re.compile(r"\d{4}-\d\d-\d\dT[\d:]+Z|\b\d+(\.\d+)?(ms|s|m|h|d)\b|(?<![\d.])\d+\.\d+(?![\d.])")
_TIMEOUT_SECONDS = 60


class TutorialRunner:
    def __init__(self, project, replacements):
        """`replacements` puts the test's own servers in place of those that the page names."""
        self._project = project
        self._replacements = replacements
        self._is_watching = False
        project.env |= {"PATH": f"{BIN}{os.pathsep}{project.env['PATH']}", "PYTHONUNBUFFERED": "1"}

    def follow(self, name):
        for language, block in fenced(name):
            text = self.adapted(block)
            if language == "console":
                for step in re.split(r"^\$ ", text, flags=re.M)[1:]:
                    command, *shown = step.splitlines()
                    self._check(command, shown)
            else:
                self.save(text)
        self.press_ctrl_c()

    def adapted(self, text):
        pattern = "|".join(map(re.escape, self._replacements))
        return re.sub(pattern, lambda found: self._replacements[found[0]], text)

    def save(self, text):
        if name := file_named_by(text):
            with (self._project.folder / name).open("a" if text.startswith("# add to") else "w") as file:
                file.write(text)

    def start(self, command):
        """Start a command in the background. Ctrl-C reaches it even if the tests run as a background job."""
        self._project.start(command=["bash", "-c", f"exec env --default-signal=INT {command}"])

    def press_ctrl_c(self):
        for process in reversed(self._project.processes):
            process.send_signal(signal.SIGINT)
            assert process.wait(_TIMEOUT_SECONDS) == 0, self._project.log()

    def run(self, command, status=0):
        """Run a command, and return what the terminal would show."""
        if not (own := re.fullmatch(r"silkline (.*?)( [|>] .*)?", command)):
            return self._in_shell(command, status)
        arguments = shlex.split(own[1], comments=True)
        if status or arguments[0] == "crawl":
            done = self._project.execute(str(BIN / "silkline"), *arguments, status=status)
        else:
            done = self._in_this_process(arguments)
        assert "Traceback" not in done.stderr
        return (self._in_shell(f"cat{own[2]}", 0, done.stdout) if own[2] else done.stdout) + done.stderr

    def _check(self, command, shown):
        if variable := re.fullmatch(r"export (\w+)=(.*)", command):
            self._project.env[variable[1]] = variable[2]
        elif command.endswith("# leave it running"):
            self.start(command)
            self._is_watching = "--watch" in command
            if not self._is_watching:
                wait_until(lambda: _is_listening(int(self._replacements["8000"])))
            wait_until(lambda: _agrees([*shown, "..."], self._project.log()))
        else:
            # While a crawl runs with --watch, repeat the command until the crawl has caught up.
            deadline = time.monotonic() + _TIMEOUT_SECONDS * (self._is_watching and bool(shown))
            while not _agrees(shown, output := self.run(command, status=2 if command.endswith("# it fails") else 0)):
                assert time.monotonic() < deadline, f"$ {command}\n{output}"
                time.sleep(1)

    def _in_shell(self, command, status, text=""):
        options = {"cwd": self._project.folder, "env": self._project.env, "timeout": 200, "text": True}
        arguments = ["bash", "-o", "pipefail", "-c", command]
        done = subprocess.run(arguments, input=text, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
        assert done.returncode == status, f"$ {command}\n{done.stdout}"
        return done.stdout

    def _in_this_process(self, arguments):
        with mock.patch.dict(os.environ, self._project.env), contextlib.chdir(self._project.folder):
            done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done


def _agrees(shown, output):
    """Times, scores, spacing and the order of lines are not compared: they differ from run to run."""
    wanted, given = (
        Counter(" ".join(_VARYING.sub("#", line).split()) for line in lines if line.strip())
        for lines in (shown, output.splitlines())
    )
    return wanted <= given if wanted.pop("...", 0) else wanted == given


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
