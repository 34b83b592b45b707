"""The pool on its own: where jobs run, how many readers there are, and what a reader may reply."""

import asyncio
import os
import pickle
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from silkline.content.markup import parse_html
from silkline.readers import sizing
from silkline.readers.job_errors import ReaderAborted
from silkline.readers.reader_pool import ReaderPool
from silkline.readers.sizing import PoolSize, pool_size


@pytest.fixture
def readers():
    with closing(ReaderPool(PoolSize(2))) as readers:
        yield readers


def process_that_parses(html):
    parse_html(html)
    return os.getpid()


def process_after(seconds):
    time.sleep(seconds)
    return os.getpid()


def die_once(marker):
    if not os.path.exists(marker):  # noqa: PTH110
        Path(marker).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return "read"


def test_only_html_that_may_be_costly_leaves_this_process(readers):
    small, large = (asyncio.run(readers.run(process_that_parses, "<p>Some words" * n)) for n in (10, 20_000))
    assert small == os.getpid() != large


def test_the_pool_grows_to_its_size_and_no_further(readers):
    with ThreadPoolExecutor(6) as threads:
        used = set()
        while len(used) < 2:
            used |= set(threads.map(lambda _: readers.call_in_reader(process_after, 0.2), range(6)))
        used |= set(threads.map(lambda _: readers.call_in_reader(process_after, 0.2), range(6)))
    assert len(used) == 2


def test_a_job_whose_reader_another_program_kills_gets_one_more_try(readers, tmp_path):
    assert readers.call_in_reader(die_once, tmp_path / "died") == "read"
    with pytest.raises(ReaderAborted, match="signal 9"):
        readers.call_in_reader(signal.raise_signal, signal.SIGKILL)


def test_a_reply_may_hold_only_plain_values(readers):
    with pytest.raises(pickle.UnpicklingError, match="may not reply with pathlib"):
        readers.call_in_reader(Path, "a")
    assert readers.call_in_reader(len, "ab") == 2


def test_the_pool_is_full_while_it_holds_too_many_bytes(readers):
    with readers.holding(60_000_000):
        assert not readers.is_full()
        with readers.holding(60_000_000):
            assert readers.is_full()
        assert not readers.is_full()


@pytest.mark.parametrize(
    ("cores", "workers", "configured", "size"),
    [
        (1, 1, None, PoolSize(3, spreads=False)),
        (8, 1, None, PoolSize(9, spreads=True)),
        (8, 2, None, PoolSize(5, spreads=True)),
        (8, 8, None, PoolSize(3, spreads=False)),
        (8, 1, 1, PoolSize(1, spreads=False)),
        (1, 4, 6, PoolSize(6, spreads=True)),
    ],
)
def test_workers_share_the_cores(monkeypatch, cores, workers, configured, size):
    monkeypatch.setattr(sizing, "usable_cores", lambda: cores)
    assert pool_size(configured, workers) == size


def test_a_container_s_quota_limits_the_cores(monkeypatch, tmp_path):
    monkeypatch.setattr(sizing, "_CONTAINER_QUOTA", quota := tmp_path / "cpu.max")
    quota.write_text("max 100000\n")
    assert sizing.usable_cores() == len(os.sched_getaffinity(0))
    quota.write_text("50000 100000\n")
    assert sizing.usable_cores() == 1
