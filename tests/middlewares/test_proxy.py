"""Proxies from the environment and from the crawl file."""

from tests.support.local_web import page


def test_proxy_variables_and_the_crawl_files_own_proxy(web, project):
    by_variable, by_file, direct, one, other = (web.site({"/": page("direct")}) for _ in range(5))
    for proxy in (by_variable, by_file):
        proxy.otherwise = lambda hit: page("proxied")
    project.env |= {
        "HTTP_PROXY": f"http://u:hunter2@{by_variable.host}:{by_variable.port}",
        "no_proxy": f"x.test,{direct.host}/32",
    }
    seeds = [site.url + "/" for site in (direct, one, other)]
    done = project.write(seeds=seeds, sites={other.host: {"network": {"proxy": by_file.url}}}).crawl("--verbose")
    assert [project.pages()[seed]["title"] for seed in seeds] == ["direct", "proxied", "proxied"]
    assert (by_variable.hits[-1].path, by_file.hits[-1].path) == (seeds[1], seeds[2])
    assert by_variable.hits[-1].headers["proxy-authorization"] == "Basic dTpodW50ZXIy"
    assert "hunter2" not in done.stderr
