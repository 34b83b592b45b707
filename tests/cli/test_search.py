"""`silkline search`."""

import pytest

from silkline.cli.search import query_of
from silkline.errors import UsageError
from tests.support.local_web import page, star
from tests.support.searching import indexed_count


def test_arguments_become_a_query_and_a_misspelt_option_is_refused():
    assert query_of(["vacuum", "-press release", "--"]) == 'vacuum -"press release" --'
    with pytest.raises(UsageError, match="Did you mean --explain"):
        query_of(["vacuum", "--explian"])


@pytest.fixture(scope="module")
def crawled(module_web, module_project):
    web, project = module_web, module_project
    site = web.site(star(3) | {"/0": page("[b]House", "<p>A lantern \x1b[2J in a house.</p>")})
    site.pages |= {f"/{n}": page(f"Shed {n}", f"<p>A lantern in shed {n}.</p>") for n in (1, 2)}
    project.write(seeds=[site.url + "/"]).crawl()
    assert indexed_count(project) == 4, "the crawl itself must fill the index"
    return project, site


def test_search_prints_a_page_of_results_with_their_scores(crawled):
    project, site = crawled
    shown = project.run("search", "lanterns", "house", "OR", "shed", "--explain", "--limit", "2")
    assert shown.stdout.startswith(f"1. [b]House\n   {site.url}/0\n")
    assert ("\x1b" in shown.stdout, " = title " in shown.stdout) == (False, True)
    assert shown.stderr == "1 to 2 of 3 results. For more: --page 2\n"


def test_search_as_json_has_snippets_and_highlights(crawled):
    project, _ = crawled
    [hit] = project.lines("search", "-house", "lantern", "--limit", "1", "--page", "2")
    assert hit["title"].startswith("Shed")
    assert [hit["snippet"][start:end] for start, end in hit["highlights"]] == ["lantern"]
