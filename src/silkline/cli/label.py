"""`silkline label`: marks a stored page as relevant or irrelevant."""

from pathlib import Path

from silkline.cli.arguments import existing_store
from silkline.cli.output import err
from silkline.errors import SilklineError, UsageError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.seeds import url_argument
from silkline.schedulers.grading.labelling import label
from silkline.text import printable


def label_page(path: Path, text: str, *, relevant: bool) -> None:
    crawl_file, url = CrawlFile(path, fetching=False), url_argument(text)
    if not crawl_file.options.topic:
        raise UsageError(f'{path} has no topic to correct. "topic: {{}}" starts one from the seeds alone.')
    if not (store := existing_store(crawl_file)):
        raise SilklineError("There is no page to label yet.")
    href = label(store, url, relevant=relevant)
    err.print(printable(f"{href} is now an example of what is {'relevant' if relevant else 'irrelevant'}."))
    err.print("Running workers learn from it at once. The other stored pages are judged again when a run next begins.")
