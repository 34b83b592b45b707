"""The manual's examples work, and it leaves nothing out."""

import re
from datetime import datetime

import pytest
import typer

from silkline.cli.app import app
from silkline.rules import schedule_schema, schema
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.plugin_loader import load_link_filters, load_page_sinks
from silkline.rules.rule_tests import run_rule_tests
from tests.product import BIN, ROOT
from tests.web import linking, page

DOCS = {path.name: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", DOCS[name], re.S)


EXAMPLES = {path.name: path.read_text() for path in sorted(ROOT.glob("rules/*.yaml"))}
EXAMPLES["compose"] = (ROOT / "deploy/crawl.yaml").read_text()
EXAMPLES |= {
    f"{name}-{n}": text for name in DOCS if name != "plugins.md" for n, text in enumerate(blocks(name, "yaml"))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_crawl_file_is_valid(project, name):
    project.file.write_text(EXAMPLES[name])
    crawl_file = CrawlFile(project.file, fetching=False)
    assert not any(run_rule_tests(crawl_file))
    assert len([*load_link_filters(crawl_file), *load_page_sinks(crawl_file)]) == EXAMPLES[name].count("- use:")


def test_the_plugin_example_crawls(web, project):
    site = web.site({"/": linking("/a/b", "/a/b/c/d/e"), "/a/b": page("short")})
    text = blocks("plugins.md", "yaml")[0].replace("https://example.com", site.url)
    project.file.write_text(text + "politeness: {delay: 0s}\n")
    (project.folder / "myplugins.py").write_text(blocks("plugins.md", "python")[0])
    project.crawl()
    assert (project.folder / "titles.txt").read_text() == "links\nshort\n"
    assert "more than 4 path segments" in project.fate(site.url + "/a/b/c/d/e")[1]


def test_the_example_of_a_scorer_a_classifier_and_a_policy_crawls(web, project):
    others = {f"/{n}": page(f"other {n}") for n in range(3)}
    site = web.site({"/": linking("/menu", *others, "/recipe"), "/menu": page("menu"), **others})
    site.pages["/recipe"] = page("soup", "<h2>Ingredients</h2><p>Two leeks, some water and a pinch of salt.</p>")
    text = blocks("plugins.md", "yaml")[1].replace("https://example.com", site.url)
    project.file.write_text(text + "politeness: {delay: 0s}\n")
    (project.folder / "kitchen.py").write_text(blocks("plugins.md", "python")[1])
    assert "failed with" not in project.crawl().stderr
    assert project.pages(labelled_too=False).keys() == {site.url + "/recipe"}
    [recipe], [menu] = (project.lines("explain", site.url + path) for path in ("/recipe", "/menu"))
    assert (recipe["level"], recipe["evidence"]) == (1, ["its URL says recipe"])
    wait = datetime.fromisoformat(menu["next_visit"]) - datetime.fromisoformat(menu["fetched_at"])
    assert wait.total_seconds() == 3600


def test_the_news_portal_example_crawls_channels_and_articles(web, project):
    story, later = "/26/1225/08/A1.html", "/26/1224/09/B2.html"
    site = web.site(
        {
            "/": linking("/world/", "/ads/", "/login", "/26/0101/00/FRONT.html"),
            "/world/": linking(story, "/world/2.html"),
            "/world/2.html": linking(later),
            story: page("story", '<p class="byline">World desk</p><a href="/26/0101/00/RELATED.html">More</a>'),
            later: page("later"),
        }
    )
    text = (
        EXAMPLES["news-portal.yaml"].replace(r"https://news\.example\.com", site.url).replace(r"\.com", str(site.port))
    )
    project.file.write_text(text.replace("https://news.example.com", site.url).replace("delay: 2s", "delay: 0s"))
    project.crawl()
    assert sorted(site.asked()) == sorted(site.pages)
    assert project.pages()[site.url + story]["fields"] == {"author": "World desk", "section": None}


def test_every_key_of_the_crawl_file_is_documented():
    sections = [
        each
        for each in (*vars(schema).values(), *vars(schedule_schema).values())
        if isinstance(each, type) and issubclass(each, schema.Section)
    ]
    keys = {field.alias or name for section in sections for name, field in section.model_fields.items()}
    assert {key for key in keys if not any(f"`{key}`" in text for text in DOCS.values())} == set()


def test_every_command_and_option_is_documented():
    for name, command in typer.main.get_command(app).commands.items():
        section = DOCS["commands.md"].split(f"## silkline {name}")[1].split("\n## ")[0]
        options = [
            option
            for parameter in command.params
            if not parameter.hidden
            for option in parameter.opts
            if option.startswith("--")
        ]
        assert [option for option in options if option not in section] == []


def test_links_between_pages_lead_somewhere():
    for name, text in DOCS.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            path = (ROOT if name == "README.md" else ROOT / "docs") / (target or name)
            assert path.exists(), f"{name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor


def test_the_deduplicator_example_prints_what_it_says(project):
    example = blocks("duplicates.md", "python")[0]
    assert project.execute(BIN / "python", "-c", example).stdout.strip() == example.rpartition("# ")[2].strip()
