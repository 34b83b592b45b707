"""Document readers that hang, crash or use too much memory."""

import os
import signal
import time
from functools import partial

import pytest

from silkline import DocumentFile, DocumentText, TextBlock
from silkline.documents.reader_calls import read_document
from silkline.readers.job_errors import ReaderAborted, ReaderRaised
from silkline.readers.reader_pool import ReaderPool
from tests.support.local_web import linking, page
from tests.support.product import ROOT, wait_until
from tests.support.sample_files import served


class FaultyReader:
    """Misbehaves in the way that the file's body names."""

    content_types = ("text/x-faulty",)

    def __init__(self, word="calm"):
        self.word = word

    def read(self, file):
        print("chatter")
        match file.body:
            case b"hang":
                time.sleep(600)
            case b"crash":
                os.kill(os.getpid(), signal.SIGSEGV)
            case b"allocate":
                bytearray(2_000_000_000)
            case b"raise":
                raise KeyError("oops")
            case b"long":
                return DocumentText(blocks=[TextBlock("a" * 3_000_000)] * 3)
        return DocumentText(blocks=[TextBlock(f"{self.word}\0\x1b", 9), TextBlock(" ")], details={"pid": os.getpid()})


def test_a_reader_that_hangs_crashes_or_exhausts_memory_fails_one_file():
    processes = ReaderPool()

    def ask(body, seconds=30):
        file = DocumentFile(url="", content_type="", body=body)
        return read_document(processes, partial(FaultyReader, "quiet"), file, seconds)

    with pytest.raises(ReaderAborted, match=r"took more than 0\.5s"):
        ask(b"hang", seconds=0.5)
    for body, error, reason in [
        (b"crash", ReaderAborted, r"crashed .*signal 11"),
        (b"allocate", ReaderAborted, "more than 1000MB"),
        (b"raise", ReaderRaised, "KeyError: 'oops'"),
    ]:
        with pytest.raises(error, match=reason):
            ask(body)
    long, first, second = (ask(body) for body in (b"long", b"", b""))
    assert (sum(len(block.text) for block in long.blocks), long.details) == (5_000_000, {"truncated": True})
    assert (first.blocks, first.details) == ([("quiet", 6)], second.details)
    processes.close()
    with pytest.raises(ProcessLookupError):
        os.kill(first.details["pid"], 0)


@pytest.mark.slow
def test_a_stuck_or_crashed_reader_holds_up_neither_other_pages_nor_a_stop(web, project):
    files = {f"/{word}": served(word, "text/x-faulty") for word in ("hang", "crash", "raise", "fine")}
    site = web.site({"/": linking(*files, "/1"), **files, "/1": linking("/2"), "/2": page("last")})
    project.env["PYTHONPATH"] = str(ROOT)
    plugins = {"document_readers": [f"{__name__}.FaultyReader"]}
    crawl = project.write(seeds=[site.url + "/"], plugins=plugins).start()
    wait_until(lambda: "/2" in site.asked())
    wait_until(lambda: all(project.fate(site.url + path)[0] in ("stored", "failed") for path in list(files)[1:]))
    crawl.send_signal(signal.SIGINT)
    crawl.wait(20)
    assert [project.fate(site.url + path)[0] for path in (*files, "/2")] == [
        "queued",
        "failed",
        "failed",
        "stored",
        "stored",
    ]
    assert "crashed" in project.fate(site.url + "/crash")[1]
    assert "raised KeyError" in project.fate(site.url + "/raise")[1]
