"""Runs `silkline` in a fork of a process that has done its imports. Imports take most of a small crawl's time."""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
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
    from silkline.cli.app import main

    for descriptor, path in enumerate(outputs, 1):
        with path.open("wb") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = command
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # a fork would skip them
