"""Which media types a crawl file accepts."""

import pytest

from silkline.errors import UsageError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.formats import Formats


def test_a_reader_without_content_types_is_refused(project):
    (project.folder / "vague.py").write_text("class Reader:\n    def read(self, file): ...")
    project.write(seeds=["http://127.0.0.1/"], plugins={"document_readers": ["vague.Reader"]})
    with pytest.raises(UsageError, match=r"crawl.yaml:\d+: plugins.document_readers\[0\].*content_types"):
        Formats(CrawlFile(project.file)).reader_for("text/csv")


def test_only_accepted_types_are_downloaded(project):
    formats = Formats(CrawlFile(project.write(seeds=["http://127.0.0.1/"], media="audio").file))
    taken = [("application/x-pdf", ""), ("application/zip", "a.docx"), ("audio/mpeg", "")]
    left = [("application/zip", "a.zip"), ("video/mp4", "a.pdf"), ("image/png", "a.png")]
    assert [each for each in taken + left if formats.may_accept(*each)] == taken
