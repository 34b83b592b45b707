"""The built wheel, the extra `precise`, and the example crawl of a real manual."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.conftest import unavailable
from tests.support.local_web import star
from tests.support.product import BIN, ROOT

pytestmark = pytest.mark.slow

TOP_FOLDERS = ("middlewares", "pipelines", "rules", "schedulers", "spiders")


def test_the_wheel_holds_the_whole_tree_and_crawls_outside_the_checkout(web, project):
    source, venv, uv = project.folder / "source", project.folder / "venv", BIN / "uv"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__"))
    expected = {path.relative_to(source / "src") for path in (source / "src").rglob("*.*")}
    expected |= {"silkline" / path.relative_to(source) for top in TOP_FOLDERS for path in (source / top).rglob("*.*")}
    subprocess.run([uv, "build", "-q", "--no-config", "--wheel", "-o", project.folder, source], check=True)
    shutil.rmtree(source)
    [wheel] = project.folder.glob("*.whl")
    assert {Path(name) for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name} == expected

    subprocess.run([uv, "venv", "-q", "--python", sys.executable, venv], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", venv / "bin/python", wheel], check=True, cwd=project.folder)
    silkline, seeds = venv / "bin/silkline", [web.site(star(3)).url + "/"]
    project.write(seeds=seeds)
    project.execute(silkline, "crawl", "crawl.yaml")
    assert len(project.execute(silkline, "export", "crawl.yaml").stdout.splitlines()) == 4
    project.write(seeds=seeds, extraction="precise")
    assert 'its extra "precise"' in project.execute(silkline, "crawl", "crawl.yaml", status=2).stderr


def test_the_extra_precise_crawls_without_a_warning(web, project):
    site = web.site(star(0))
    assert "Warning" not in project.write(seeds=[site.url + "/"], extraction="precise").crawl().stderr
    assert "it has a sentence" in project.pages()[site.url + "/"]["text"]


def test_postgresqls_manual_is_crawled_whole(web, project):
    manual = next(Path("/usr/share/doc").glob("postgresql-doc-*/html"), None)
    if manual is None:
        unavailable("Debian's postgresql-doc package is not installed")
    site = web.site()
    site.serve_folder(manual)
    project.file.write_text((ROOT / "rules/manual.yaml").read_text().replace("http://127.0.0.1:8000", site.url))
    project.crawl()
    pages = project.pages()
    assert pages.keys() == {f"{site.url}/{path.name}" for path in manual.glob("*.html")}
    assert all(page["title"] and page["text"] for page in pages.values())
    assert "retrieve rows from a table or view" in pages[site.url + "/sql-select.html"]["text"]
    assert len(site.asked()) == len(set(site.asked()))
