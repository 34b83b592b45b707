"""Images, audio and video in a crawl."""

from hashlib import sha256
from types import SimpleNamespace

import pytest

from silkline.content.document import HtmlDocument
from silkline.content.embedded import embedded_media
from silkline.model.urls import split
from tests.support.local_web import article, moved, page
from tests.support.sample_files import BYTES, mp4, png, served, wav


def test_each_media_element_gives_its_best_file():
    html = """<img src=small.png srcset="w_1,h_1.png 400w, w_9,h_9.png 1200w,mid.png 800w" alt=" A  boat ">
        <img src="data:," data-src=lazy.png><img src=""><img src=a.png srcset="a.png, a2.png 2x">
        <picture><source srcset=only.webp><img alt=Buoy></picture>
        <video poster=still.png title=Launch><source src=a.webm><source src=a.mp4></video><audio src=horn.wav>"""

    def found(*kinds):
        edges = embedded_media(HtmlDocument(split("http://example.com/"), html), kinds)
        return {edge.url.path[1:]: edge.text for edge in edges}

    assert found("images") == {
        "w_9,h_9.png": "A boat",
        "lazy.png": "",
        "a2.png": "",
        "only.webp": "Buoy",
        "still.png": "Launch",
    }
    assert found("audio", "video") == {"a.webm": "Launch", "horn.wav": ""}


@pytest.fixture(scope="module")
def media(module_web, module_project):
    """A site crawled with `media: video`, and then with every kind of media."""
    web, project = module_web, module_project
    lost = "".join(f'<img src="/lost/{n}.png">' for n in range(40))
    shown = '<img src="/moved" alt="A boat"><img src="/login"><audio src="/horn"></audio><video src="/film"></video>'
    site = web.site(
        {
            "/": article("Harbour", after=f'{lost}{shown}<a href="/copy.png">Full size</a><a href="/next">On</a>'),
            "/next": article("Quay", after='<img src="/shy.png">', head='<meta name="robots" content="noimageindex">'),
            "/moved": moved("/boat"),
            "/boat": served(png(30, 20), BYTES),
            "/copy.png": served(png(30, 20), "image/png"),
            "/login": page("log in"),
            "/horn": served(wav(2), "audio/wav"),
            "/film": served(mp4(640, 360, 3), "video/mp4"),
        }
    )
    options = {"seeds": [site.url + "/"], "topic": {"keywords": ["harbour"]}}
    project.write(**options, media=["video"]).crawl()
    first_requests = site.asked()
    [before] = project.status()
    project.write(**options, media=["images", "audio", "video"]).crawl()
    [after] = project.status()
    pages = {url.removeprefix(site.url): each for url, each in project.pages("--html").items()}
    return SimpleNamespace(
        site=site, project=project, pages=pages, first_requests=first_requests, status_before=before, status_after=after
    )


def test_only_the_kinds_of_media_that_are_switched_on_are_fetched(media):
    assert sorted(media.first_requests) == ["/", "/film", "/next"]


def test_switching_on_a_kind_fetches_its_files_and_no_page_again(media):
    site, pages = media.site, media.pages
    assert (site.asked().count("/"), sum("lost" in path for path in site.asked())) == (1, 40)
    assert pages.keys() == {"/", "/next", "/boat", "/copy.png", "/horn", "/film"}


def test_media_change_neither_the_harvest_rate_nor_the_traps(media):
    before, after = media.status_before, media.status_after
    assert (after["harvest_rate"], after["traps"]) == (before["harvest_rate"], []) == (0.5, [])


def test_embedded_media_are_not_among_a_pages_links(media):
    site, pages = media.site, media.pages
    assert pages["/"]["links"] == [site.url + "/copy.png", site.url + "/next"]


def test_an_image_is_stored_once_under_the_hash_of_its_content(media):
    site, project, pages = media.site, media.project, media.pages
    boat, digest = pages["/boat"], sha256(png(30, 20)).hexdigest()
    file = f"silkline-data/crawl/media/{digest[:2]}/{digest}.png"
    same = {"sha256": digest, "file": file, "size": len(png(30, 20)), "width": 30, "height": 20, "page": site.url + "/"}
    assert (boat["details"], pages["/copy.png"]["details"]) == (same | {"alt": "A boat"}, same | {"alt": "Full size"})
    assert (boat["content_type"], boat["labels"], boat["relevance"], boat["html"]) == ("image/png", [], None, None)
    assert (project.folder / file).read_bytes() == png(30, 20)
    assert project.fate(site.url + "/boat")[0] == "stored"


def test_audio_and_video_are_measured(media):
    pages = media.pages
    assert pages["/horn"]["details"]["duration"] == 2
    assert [pages["/film"]["details"][key] for key in ("width", "height", "duration")] == [640, 360, 3]
