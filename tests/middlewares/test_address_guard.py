"""A crawl reaches private addresses only with permission."""

from tests.support.local_web import linking, moved, page


def test_a_name_is_checked_by_the_address_that_it_resolves_to(web, project):
    local = web.site({"/": page("local")}, address="127.0.0.1")
    by_name = f"http://localhost:{local.port}/"
    options = {"seeds": [web.site({"/": linking(by_name)}).url + "/"], "scope": "web"}
    project.write(**options).crawl()
    assert local.hits == []
    assert "private address" in project.fate(by_name)[1]
    project.write(**options, network={"allow": ["127.0.0.0/8"]}).crawl()
    assert project.fate(by_name)[0] == "stored"


def test_a_seeds_own_address_needs_no_permission(web, project):
    site = web.site(address="127.0.0.1")
    site.pages = {"/": moved(f"{site.url}/home"), "/home": page("home")}
    project.write(seeds=[f"localhost:{site.port}"], network={"allow": []}).crawl()
    assert list(project.pages()) == [site.url + "/home"]
