"""Runs `silkline` or `scrapy` in a fork of a process that has done the imports, which take most of a small crawl."""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
from importlib.metadata import entry_points
from pathlib import Path

_LOADED_ONCE = [
    __name__,
    *("numpy", "psycopg", "rich.live", "scrapy.crawler", "sklearn.linear_model", "sklearn.feature_extraction.text"),
    *(
        "silkline.cli.app",
        "silkline.spiders.focused",
        "silkline.fetching.http_handler",
        "silkline.pipelines.dedup.detector",
    ),
    *(f"scrapy.extensions.{name}" for name in ("feedexport", "httpcache", "remote_control", "telnet")),
    *(f"scrapy.downloadermiddlewares.{name}" for name in ("cookies", "httpcache", "redirect", "robotstxt", "stats")),
    *(f"silkline.{name}" for name in ("schedulers.frontier_scheduler", "middlewares.rendering.middleware")),
    *("alembic.op", "uvloop", "scrapy.shell", "silkline.cli.crawl"),
]

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the command sets it too late for a numpy that is loaded
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(_LOADED_ONCE)


def run_forked(command, *, cwd, env, timeout):
    """Like `subprocess.run`, with its output captured as text."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _CONTEXT.Process(target=_become, args=(list(map(str, command)), cwd, env, outputs))
        process.start()
        try:
            process.join(timeout)
            if process.exitcode is None:
                raise subprocess.TimeoutExpired(command, timeout)
        finally:
            process.kill()
            process.join()
        return subprocess.CompletedProcess(command, process.exitcode, *(path.read_text() for path in outputs))


def _become(command, cwd, env, outputs):
    (command_entry,) = entry_points(group="console_scripts", name=Path(command[0]).name)
    main = command_entry.load()
    for descriptor, path in enumerate(outputs, 1):
        with path.open("wb") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv, sys.dont_write_bytecode = command, True  # tests edit a module within the second
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # a fork would skip them
