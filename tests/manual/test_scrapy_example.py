"""The worked example of docs/scrapy.md, with its files as the page prints them."""

import json
import re
import shlex

from tests.support.local_web import Answer, linking, page
from tests.support.manual_pages import section
from tests.support.product import BIN


def test_the_shop_gives_its_pages_and_its_prices(web, project):
    products = {f"/{name}": page(name, f'<b data-sku="{sku}">Buy</b>') for sku, name in enumerate(("kettle", "lamp"))}
    shop = web.site({"/": linking(*products, "/basket", "/untitled"), "/untitled": page(""), **products})
    shop.pages |= {f"/api/prices/{sku}": Answer(f'{{"price": {sku + 10}}}') for sku in range(2)}
    example = section("docs/scrapy.md", "## An example").replace("https://shop.example.com", shop.url)
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", example, re.S):
        (project.folder / name).write_text(text + "politeness: {delay: 0s}\n" * name.endswith(".yaml"))
    commands = [
        shlex.split(line, comments=True) for line in re.search(r"```sh\n(.*?)```", example, re.S)[1].splitlines()
    ]
    crawl, export = (project.execute(str(BIN / program), *arguments) for program, *arguments in commands)

    items = map(json.loads, (project.folder / "items.jsonl").read_text().splitlines())
    prices = sorted((item["name"], item["price"]) for item in items if "price" in item)
    assert prices == [("kettle", 10), ("lamp", 11)]
    fields = {each["title"]: each["fields"] for each in map(json.loads, export.stdout.splitlines())}
    assert (fields.keys(), fields["lamp"]["sku"]) == ({"links", "kettle", "lamp"}, "1")
    assert fields["lamp"]["words"] > 10
    assert "/basket" not in shop.asked()
    assert "ERROR" not in crawl.stderr
