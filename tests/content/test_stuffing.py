"""The `keyword_stuffing` label."""

import pytest

from tests.content.quality_samples import ARTICLE, CHINESE_STORY, KEYWORDS, TOWNS, labels_of
from tests.support.news_story import STORY

CITIES = ["北京", "上海", "广州", "深圳", "杭州", "南京", "成都", "武汉", "西安", "天津", "重庆", "苏州"]


@pytest.mark.parametrize(
    "stuffing",
    [
        KEYWORDS,
        KEYWORDS.title(),
        "casino " * 40,
        "garden sheds wooden sheds metal sheds " * 12,
        ", ".join(f"emergency plumber in {town}" for town in TOWNS),
        "，".join(f"{city}搬家公司哪家好" for city in CITIES),
        "不锈钢水箱 " * 30,
        "We sell oak garden sheds. Our oak garden sheds are handmade. If you want oak garden sheds, ask about oak "
        "garden sheds today. These oak garden sheds last, because oak garden sheds never rot. Order oak garden sheds "
        "now, as oak garden sheds sell fast and no oak garden sheds beat ours.",
    ],
)
def test_stuffing_is_found_wherever_it_is(stuffing):
    junk = f"<p>{stuffing}</p>"
    for body in (junk, ARTICLE * 5 + junk, ARTICLE * 5 + junk + ARTICLE * 5):
        assert list(labels_of(f"<article>{body}</article>")) == ["keyword_stuffing"]


def test_stuffing_at_the_end_of_an_honest_paragraph():
    labels = labels_of(f"<p>{' '.join(STORY)} {KEYWORDS}, {KEYWORDS}</p>")
    assert labels["keyword_stuffing"].startswith('it repeats "cheap garden sheds" ')


@pytest.mark.parametrize(
    "body",
    [
        "<p>" + "Row the little boat home, row the little boat home, oh my love, we are going home<br>" * 12 + "</p>",
        "<p>" + "la la la, na na na, " * 30 + "</p>",
        "<p>" + "我的小船啊你慢慢地摇，摇到那外婆的桥<br>" * 12 + "</p>",
        "<pre>" + "print(garden_shed, garden_shed)\n" * 40 + "</pre>",
        "<p>" + ", ".join(f"harbour.berth.{town.lower()}.depth()" for town in TOWNS * 2) + "</p>",
        "<table>" + "".join(f"<tr><td>ferry service<td>{town}<td>daily" for town in TOWNS * 5) + "</table>",
        "<p>" + ", ".join(f"{town} Grammar School" for town in TOWNS) + "</p>",
        "<p>" + "、".join(f"{city}市第一中学" for city in CITIES) + "</p>",
        "<p>Tags: " + ", ".join(f"ferry times {town}" for town in TOWNS) + "</p>",
        "<dl>" + "".join(f"<dt>{town} berth<dd>The berth kept for boats from {town}." for town in TOWNS) + "</dl>",
        "<ul>" + "".join(f"<li><a href='/{n}'>More</a></li>" for n in range(200)) + "</ul>",
        "".join(f"<a href='/{n}'>More</a> " for n in range(200)),
        "".join(f"<a href='/{n}'>Read more</a> " for n in range(200)),
        "".join(f"<a href='/{n}'>更多</a> " for n in range(200)),
        f"<p>{CHINESE_STORY * 2}</p>",
    ],
)
def test_honest_repetition_is_not_stuffing(body):
    assert labels_of(body) == {}
