"""The page classifier, and the pages that it is rebuilt from."""

from dataclasses import replace
from random import Random

import pytest

from silkline.model.pages import ON_TOPIC
from silkline.plugins import PageText, Topic
from silkline.schedulers.grading.classifier import TopicClassifier
from silkline.schedulers.grading.page_sample import (
    SAMPLE_PAGES_PER_CLASS,
    PageSample,
    excerpt,
    is_article,
    pack_page,
    unpack_page,
)
from silkline.schedulers.grading.phrase_matching import PhraseMatcher, fold, terms

SENTENCES = {
    "en": {
        "bees": [
            "A honeybee colony raises its brood in wax combs at the centre of the hive.",
            "The queen lays eggs in the combs while the workers gather nectar and pollen.",
            "Beekeepers calm a hive with smoke before they lift out the frames of honey.",
            "In spring a crowded colony may swarm, and the old queen leaves the hive.",
            "Mites weaken the brood, so beekeepers inspect the frames of every colony.",
            "Workers fan the nectar until it thickens into honey, then cap it with wax.",
        ],
        "trains": [
            "The express leaves the platform at noon and reaches the terminus by evening.",
            "Signals keep each locomotive a safe distance from the carriages ahead on the track.",
            "Passengers buy a ticket at the station and wait on the platform.",
            "The railway laid new track so that freight would not delay the express.",
            "A diesel locomotive hauls the carriages from the station to the depot.",
            "The timetable of the railway changes in spring, and so do ticket prices for passengers.",
        ],
        "banks": [
            "The bank raised the interest on every mortgage after inflation rose.",
            "Savers move their deposits to whichever account pays more interest.",
            "A loan officer checks the credit of borrowers before granting a mortgage.",
            "Inflation eats into deposits, and borrowers find a loan easier to repay.",
            "Regulators ask each bank to hold capital against bad credit.",
            "The fees on an account matter more to small savers than to regulators.",
        ],
    },
    "zh": {
        "bees": [
            "蜜蜂在蜂箱里筑起蜂巢，蜂群在巢脾上哺育幼虫。",
            "蜂王在巢脾上产卵，工蜂外出采集花蜜和花粉。",
            "养蜂人先用烟让蜂群安静，再从蜂箱取出蜂蜜。",
            "春天蜂群过于拥挤就会分蜂，老蜂王离开蜂巢。",
            "蜂螨危害幼虫，养蜂人要检查每个蜂箱的巢脾。",
            "工蜂把花蜜酿成蜂蜜，再用蜂蜡封住蜂巢。",
        ],
        "trains": [
            "列车中午驶离站台，傍晚到达终点车站。",
            "信号系统让机车与前方轨道上的车厢保持距离。",
            "旅客在车站购买车票，然后到站台等候列车。",
            "铁路部门铺设新的轨道，货运不再耽误列车。",
            "内燃机车牵引车厢从车站开往车库。",
            "铁路时刻表春天调整，旅客的车票价格也会变化。",
        ],
        "banks": [
            "通货膨胀加剧以后，银行提高了贷款利率。",
            "储户把存款转到利率更高的账户。",
            "发放贷款之前，银行要审查借款人的信用。",
            "通货膨胀侵蚀存款，借款人偿还贷款更加容易。",
            "监管机构要求银行为信用风险准备资本。",
            "账户的手续费对储户比对监管机构更重要。",
        ],
    },
}
KEYWORDS = {"en": ["hive", "honey", "beekeeper"], "zh": ["蜂箱", "蜂蜜", "养蜂"]}
in_both_languages = pytest.mark.parametrize("language", SENTENCES)


def pages(language, subject, count, start=0):
    return [
        PageText(
            url=f"https://example.com/{language}{list(SENTENCES[language]).index(subject)}/{n}",
            title="",
            text=" ".join(Random(n).sample(SENTENCES[language][subject], 4) * 2),
            language=language,
        )
        for n in range(start, start + count)
    ]


def page(text="", url="https://example.com/a", title="", language=None):
    return PageText(url=url, title=title, text=text, language=language)


def fitted(sample=(), **topic):
    classifier = TopicClassifier()
    classifier.fit(Topic(**topic), sample)
    return classifier


def accepts(classifier, some):
    return [relevance >= ON_TOPIC for relevance in classifier.relevance(some)]


def accepted_subjects(classifier, language):
    verdicts = {subject: accepts(classifier, pages(language, subject, 5, 500)) for subject in SENTENCES[language]}
    assert all(len(set(each)) == 1 for each in verdicts.values()), verdicts
    return [subject for subject, each in verdicts.items() if all(each)]


@in_both_languages
@pytest.mark.parametrize(("on", "off"), [(0, 0), (0, 100), (2, 100), (30, 0), (30, 3)])
@pytest.mark.parametrize("given", ["keywords", "examples", "both"])
def test_the_subject_is_found_whatever_share_of_the_crawl_is_on_it(language, given, on, off):
    sample = pages(language, "bees", on) + pages(language, "trains", off) + pages(language, "banks", off)
    keywords = KEYWORDS[language] if given != "examples" else []
    relevant = pages(language, "bees", 3, 200) if given != "keywords" else []
    assert accepted_subjects(fitted(sample, keywords=keywords, relevant=relevant), language) == ["bees"]


@in_both_languages
def test_one_example_is_enough(language):
    assert accepted_subjects(fitted(relevant=pages(language, "bees", 1)), language) == ["bees"]


@in_both_languages
def test_irrelevant_examples_alone_rule_out_similar_pages(language):
    assert accepted_subjects(fitted(irrelevant=pages(language, "banks", 3)), language) == ["bees", "trains"]


@in_both_languages
def test_words_that_go_with_the_keywords_are_learned(language):
    sample = [each for subject in SENTENCES[language] for each in pages(language, subject, 20)]
    without_keywords = page(SENTENCES[language]["bees"][1] * 3)
    assert accepts(fitted(keywords=KEYWORDS[language]), [without_keywords]) == [False]
    assert accepts(fitted(sample, keywords=KEYWORDS[language]), [without_keywords]) == [True]


def test_corrections_outweigh_a_misleading_keyword():
    misleading = [replace(each, title="Hive: honey, hive") for each in pages("en", "banks", 25)]
    sample = pages("en", "bees", 20) + pages("en", "trains", 20) + misleading[:20]
    assert all(accepts(fitted(sample, keywords=KEYWORDS["en"]), misleading[20:]))
    corrected = fitted(sample, keywords=KEYWORDS["en"], irrelevant=misleading[:3])
    assert corrected.relevance(misleading[:1]) == [0]
    assert not any(accepts(corrected, misleading[20:]))
    assert all(accepts(corrected, pages("en", "bees", 5, 500)))


def test_a_passing_mention_is_not_enough():
    mention = page(" ".join(SENTENCES["en"]["trains"]) + " The buffet sells honey.")
    assert accepts(fitted(keywords=KEYWORDS["en"]), [mention]) == [False]


def test_every_part_of_a_topic_must_be_met():
    classifier = fitted(keywords=KEYWORDS["en"] + KEYWORDS["zh"], languages=["zh-CN"], places=["China"])
    chinese, english, trains = (pages(*each, 1)[0] for each in [("zh", "bees"), ("en", "bees"), ("zh", "trains")])
    abroad = replace(chinese, url="https://example.sg/a")
    assert accepts(classifier, [chinese, english, trains, abroad]) == [True, False, False, False]


@pytest.mark.parametrize(
    ("place", "details", "belongs"),
    [
        ("Germany", {"url": "https://example.de/a"}, True),
        ("de", {"language": "de"}, True),
        ("德国", {"title": "Urlaub in Deutschland"}, True),
        ("Germany", {"url": "https://example.at/a", "language": "de"}, False),
        ("Germany", {"text": "One guest came from Germany."}, False),
        ("UK", {"url": "https://example.co.uk/a"}, True),
        ("United Kingdom", {"language": "en-GB"}, True),
        ("Canada", {"url": "https://example.com/fr-ca/a"}, True),
        ("United States", {"language": "en-US"}, False),
        ("Colombia", {"url": "https://example.co/a"}, False),
        ("Oman", {"text": "A woman, a woman and a Roman."}, False),
        ("Japan", {"text": "日本的铁路很准时，许多游客到日本旅行。"}, True),
        ("成都", {"text": "成都今天有雨，成都市民请带伞。"}, True),
        ("New York", {"title": "Ferries of New York"}, True),
    ],
)
def test_a_region_shows_in_domains_language_tags_and_names(place, details, belongs):
    assert accepts(fitted(places=[place]), [page(**details)]) == [belongs]


def test_empty_and_broken_text_does_no_harm():
    odd = [page(), page("\ud800 \x00", url="https://[::1]/%ff"), page("!!!", url="examples/one.html")]
    classifier = fitted(odd, keywords=["", "(", "c++"], relevant=[page(url="a")], irrelevant=[page(url="b")])
    assert all(0 <= relevance <= 1 for relevance in classifier.relevance(odd))
    assert unpack_page(pack_page(odd[1])).url == odd[1].url


@pytest.mark.parametrize(
    ("keyword", "text", "count"),
    [
        ("battery", "Batteries, a BATTERY and batter", 2),
        ("art", "arts, an article, a cart", 1),
        ("solar cell", "solar-cells and solar\ncell", 2),
        ("C++", "c++ and c", 1),
        ("python", "用Ｐｙｔｈｏｎ编程", 1),
        ("茶", "绿茶和红茶", 2),
    ],
)
def test_keywords_are_found_as_people_write_them(keyword, text, count):
    assert PhraseMatcher([keyword], inflected=True).counts(fold(text)) == [count]


def test_terms_are_words_or_pairs_of_characters():
    assert set(terms(fold("The Hives 养蜂人"))) == {"hive", "养蜂", "蜂人"}


@in_both_languages
def test_only_an_article_can_be_an_example(language):
    sentences = SENTENCES[language]["bees"]
    paragraphs = [" ".join(sentences[start : start + 3]) for start in range(4)]
    article = page("\n".join(paragraphs))
    teasers = page("\n".join(line for pair in zip(sentences, paragraphs, strict=False) for line in pair))
    assert is_article(article, ["Home"])
    assert not is_article(teasers, sentences)
    assert not is_article(page("\n".join(sentences)), sentences)
    assert not is_article(replace(article, url="https://example.com/en/index.html"), [])


def test_a_sampled_page_is_stored_as_a_small_stable_excerpt():
    long = page("".join(SENTENCES["zh"]["bees"]) * 500, language="zh")
    kept = unpack_page(pack_page(long))
    assert kept == excerpt(long) == excerpt(kept)
    assert len(kept.text.encode()) < 8100


def test_the_sample_is_bounded_keeps_a_rare_topic_and_ignores_order():
    keys, taken = list(range(3 * SAMPLE_PAGES_PER_CLASS)), []
    for order in (keys, keys[::-1]):
        sample = PageSample()
        for key in order:
            sample.admit(key, page(f"page {key}"), on_topic=key == keys[-1])
        assert sample.needs_refit
        taken.append(sample.take())
        assert not sample.needs_refit
    assert taken[0] == taken[1] == [page(f"page {key}") for key in [*keys[:SAMPLE_PAGES_PER_CLASS], keys[-1]]]
