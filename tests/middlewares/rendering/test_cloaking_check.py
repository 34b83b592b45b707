"""Rendering and cloaking checks that are switched on for a stored crawl."""

import pytest

from tests.support.local_web import Answer, article, link_list, moved, new_address
from tests.support.script_pages import by_path, half_drawn, text_of


@pytest.mark.slow
def test_edits_apply_at_the_next_visit_and_cloaking_is_labelled(web, project, browser):
    def for_browsers(answer):
        return lambda hit: answer if "Chrome" in hit.headers["user-agent"] else article(hit.path)

    site = web.site({"/half/0": half_drawn(0)})
    others = {
        "/cloaked": for_browsers(article("casino")),
        "/sneaky": for_browsers(moved(f"http://{new_address()}/")),
        "/refuses": for_browsers(Answer(status=403)),
        "/random": lambda hit: article(f"random {len(site.hits)}"),
    }
    site.pages |= {"/": link_list("/half/0", *others), **others}
    options = {"seeds": [site.url], "recrawl": {"min": "100ms", "max": "100ms"}, "politeness": {"connections": 1}}
    project.write(render="never", **options).crawl()
    assert not any(line["details"] for line in project.pages().values())

    project.write(**options, cloaking="100%", rules=[{"follow": "/half/", "render": "always"}, {"follow": "."}]).crawl()
    pages = by_path(project, site)
    assert text_of("more 0") in pages["/half/0"]["text"]
    assert {path for path, line in pages.items() if "cloaking" in line["labels"]} == {"/cloaked", "/sneaky"}
    assert all("silkline/" in hit.headers["user-agent"] for hit in site.hits)

    asked = len(site.hits)
    project.write(seeds=[site.url], dedup={"stages": []}, recrawl={"min": "1h"}).crawl()  # reads the stored pages again
    assert len(site.hits) == asked
    explanation = project.explain(site.url + "/cloaked")
    assert (explanation["labels"], explanation["cloaking"]) == (["cloaking"], "a browser is not shown 100% of its text")
