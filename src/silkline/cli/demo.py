"""`silkline demo`."""

import tempfile
from importlib.resources import files
from pathlib import Path

from silkline.cli.crawl import crawl
from silkline.cli.explain import explanation_of
from silkline.cli.output import command, out, print_table
from silkline.demo.site import WORTH_EXPLAINING, serving
from silkline.rules.crawl_file import CrawlFile
from silkline.runtime.storage import open_store
from silkline.urls import split


def run_demo() -> None:
    path = Path(tempfile.mkdtemp(prefix="silkline-demo-")) / "gazette.yaml"
    with serving() as origin:
        text = files("silkline.demo").joinpath("gazette.yaml").read_text("utf-8")
        path.write_text(text.replace("http://127.0.0.1:8000", origin), "utf-8")
        out.print(f"A made-up newspaper is being served at {origin}/. This is the crawl file:\n", style="bold")
        out.print(path.read_text("utf-8"))
        crawl_file = CrawlFile(path)
        crawl(crawl_file).print()
    _show_articles(crawl_file)
    out.print("\nEvery link keeps the reason for what became of it:", style="bold")
    explanations = {each: explanation_of(crawl_file, split(origin + each)) for each in WORTH_EXPLAINING}
    print_table(out, ([each, found["state"], found["reason"]] for each, found in explanations.items()))
    out.print("\nThe crawl is kept. Try:", style="bold")
    for line in (
        command("status", path),
        command("export", path, "--format csv"),
        command("explain", path, origin + "/login"),
    ):
        out.print(f"  {line}")
    out.print("For a crawl of your own: silkline init --seed URL")


def _show_articles(crawl_file: CrawlFile) -> None:
    with open_store(crawl_file).read() as transaction:
        stored = transaction.pages.after(0, hidden_too=False, bodies=False)
        pages = [each.page for each in stored if each.link.kind == "detail"]
    out.print("\nThe articles, without their menus and footers:", style="bold")
    rows = (
        [page.published_at, page.language, page.fields["desk"], page.title, f"{len(page.text)} characters"]
        for page in pages
    )
    print_table(out, rows, ["date", "language", "desk", "title", "text"])
