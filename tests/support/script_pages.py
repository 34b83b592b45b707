"""Builds pages whose content is drawn by JavaScript."""

from tests.support.local_web import Answer, article, link_list, paragraphs

BEACON = "<script>fetch('/beacon' + location.pathname)</script>"


def text_of(name):
    return paragraphs(name, 4)[0]


def prose(name):
    return "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs(name, 4))


def shell(script):
    return f'<!doctype html><title>App</title><div id="root"></div><script>{script}</script>'


def half_drawn(n, *links):
    more = f"document.querySelector('article').innerHTML += '{prose(f'more {n}')}'"
    html = article(f"half {n}", after=f"{link_list(*links)}<script>{more}</script>")
    return lambda hit: Answer(status=304) if "if-none-match" in hit.headers else Answer(html, headers={"ETag": "1"})


def by_path(project, site):
    return {url.removeprefix(site.url): line for url, line in project.pages().items() if url.startswith(site.url)}
