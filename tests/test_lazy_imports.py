"""Heavy libraries are imported only when they are needed, so that a start is quick."""

import subprocess
import sys
from importlib.util import find_spec


def test_a_worker_imports_no_analytics_code():
    code = "import sys, silkline.schedulers.worker; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert "silkline.stores.store" in loaded
    lazy = {f"silkline.stores.{name}" for name in ("usage_log", "audience_table", "rating_table", "catalogue")}
    assert all(map(find_spec, lazy))  # or a renamed module would pass unchecked
    assert [name for name in loaded if name in lazy or name.endswith("scipy")] == []


def test_the_command_line_imports_neither_scrapy_nor_sqlalchemy(project):
    code = "import sys, silkline.cli.app; print({'scrapy', 'sqlalchemy', 'selectolax'} & set(sys.modules))"
    assert project.execute(sys.executable, "-c", code).stdout == "set()\n"


def test_the_package_imports_crawl_at_first_use_and_without_scrapy(project):
    loaded = "print({'scrapy', 'sqlalchemy'} & set(sys.modules))"
    code = f"import sys, silkline; {loaded}; silkline.Crawl; {loaded}"
    assert project.execute(sys.executable, "-c", code).stdout == "set()\n{'sqlalchemy'}\n"


def test_fingerprinting_imports_neither_datasketch_nor_scipy(project):
    program = "from silkline.deduplicator import *; Deduplicator().add('a', 'word ' * 99); import sys"
    project.execute(sys.executable, "-c", f"{program}; assert not {{'datasketch', 'scipy'}} & set(sys.modules)")


def test_grading_imports_no_numeric_library_until_a_topic_needs_it():
    names = ("grading.classifier", "grading.link_model", "grading.pattern_yield", "queues.levels")
    modules = ", ".join(f"silkline.schedulers.{name}" for name in names)
    code = f"import sys, {modules}; assert not {{'sklearn', 'numpy', 'scipy', 'babel'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_decoding_does_not_import_w3lib(project):
    project.execute(sys.executable, "-c", "import sys, silkline.decoding; assert 'w3lib' not in sys.modules")
