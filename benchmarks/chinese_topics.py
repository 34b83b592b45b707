"""The page classifier on Chinese pages: each section of a wiki is a topic, to be told from the other sections.

    python -m benchmarks.chinese_topics oi-wiki-zh.jsonl.xz

Rows have `page` (a path that starts with its section), `role` and `text`. The classifier sees neither paths nor labels.
"""

import re
import sys
from pathlib import Path
from random import Random
from statistics import mean

from benchmarks.data_sets import rows_in
from silkline.model.pages import ON_TOPIC
from silkline.plugins import PageText, Topic
from silkline.schedulers.grading.classifier import TopicClassifier

SECTIONS = {
    "graph": "图论 最短路 生成树 连通 网络流",
    "math": "数学 定理 多项式 数论 矩阵",
    "string": "字符串 后缀 自动机 回文",
    "ds": "数据结构 线段树 平衡树 堆",
    "geometry": "几何 凸包 多边形 向量",
    "tools": "编辑器 安装 命令行 配置",
}
GIVEN = {"keywords": (True, 0), "5 examples": (False, 5), "both": (True, 5)}


def read_pages(path: Path) -> dict[PageText, str]:
    texts = [(row["page"], row["text"]) for row in rows_in(path) if row["role"] == "latest"]
    return {
        PageText(url=f"http://wiki.test/{n}", title="", text=re.sub(r"\]\(.*?\)", "]", text)): section_of(page)
        for n, (page, text) in enumerate(texts)
    }


def section_of(page: str) -> str:
    return page.removeprefix("docs/").partition("/")[0]


def precision_and_recall(
    pages: dict[PageText, str], section: str, keywords: list[str], count: int
) -> tuple[float, float]:
    examples = Random(1).sample([page for page in pages if pages[page] == section], count)
    others, classifier = [page for page in pages if page not in examples], TopicClassifier()
    classifier.fit(Topic(keywords=keywords, relevant=examples), others)
    accepted = [page for page, each in zip(others, classifier.relevance(others), strict=True) if each >= ON_TOPIC]
    right = sum(pages[page] == section for page in accepted)
    return right / max(len(accepted), 1), right / sum(pages[page] == section for page in others)


def main(path: Path) -> None:
    pages = read_pages(path)
    print(f"{len(pages)} pages; precision/recall for", *SECTIONS)
    for name, (has_keywords, count) in GIVEN.items():
        found = [
            precision_and_recall(pages, each, words.split() * has_keywords, count) for each, words in SECTIONS.items()
        ]
        f1 = mean(2 * precision * recall / (precision + recall or 1) for precision, recall in found)
        print(f"{name:11} mean F1 {f1:.2f} ", *(f"{precision:.2f}/{recall:.2f}" for precision, recall in found))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))
