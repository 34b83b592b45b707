"""`silkline init` and `silkline check`."""

import json

from tests.support.product import BIN

SILKLINE = str(BIN / "silkline")


def test_init_writes_a_valid_file_and_never_overwrites(project):
    project.execute(SILKLINE, "init", "--seed", "a.test/it's")
    assert project.run("check").stdout == "crawl.yaml is valid: 1 seed.\n"
    before = project.file.read_text()
    assert "exists already" in project.execute(SILKLINE, "init", status=2).stderr
    assert project.file.read_text() == before


def test_a_failing_rule_test_fails_check(project):
    project.write(seeds=["https://a.test/"], rules=[{"follow": "x$", "test": {"match": ["https://a.test/y"]}}])
    done = project.run("check", "--json", status=2)
    assert json.loads(done.stdout)["ok"] is False
    assert "should match https://a.test/y" in done.stderr
