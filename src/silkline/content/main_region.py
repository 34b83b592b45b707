"""Finding the box that holds a page's main text: first its densest part, then how far it reaches."""

from itertools import accumulate

from silkline.content.flatten import Box
from silkline.content.noise import Noise
from silkline.content.outline import LABEL_SIZE, Outline, design_of

_TRUST_IN_NOISE = 0.2  # low but not nil, since a name can mislead
_TRUST_IN_NOTICE = 0.01
_TRUST_BEFORE_HEADLINE = 0.5
_TRUST_FAR_FROM_HEADLINE = 0.25
_WORTH_OF_OTHER_TEXT = 0.05  # so that a long list of links outweighs a short legal notice
_HALF_TRUST_DISTANCE = 4000  # bytes of text after the headline
_SHARE_PASSED_UP = 0.6  # below 1, or the whole page would always win
_MIN_GROWTH = 0.25  # the prose that a wider box must add, net of clutter, as a share of what is already held
_MIN_POSTS = 3
# A paragraph, a list or a table is a part of a text, and never the whole of it.
_CONTAINER_TAGS = frozenset({"body", "main", "article", "section", "div", "td", "form", "center"})


def find_core(outline: Outline) -> Box:
    """The box with the most prose close beneath it."""
    scores = dict.fromkeys(outline.boxes, 0.0)
    for line, prose, weight in zip(outline.lines, outline.prose, _weights_of_lines(outline), strict=True):
        scores[line.box] += (prose or line.size * _WORTH_OF_OTHER_TEXT) * weight
    for box, score in scores.items():
        if score and (parent := box.parent) is not None:
            length = box.end - box.start
            is_level = length == 1 or length == parent.end - parent.start  # a paragraph, or a mere wrapper
            scores[parent] += score if is_level else score * _SHARE_PASSED_UP
    core = max(scores, key=scores.__getitem__)
    if not any(outline.prose[core.start : core.end]):
        # Bare links are the text only where the page does not point to a better one.
        articles = [box for box in outline.boxes if box.tag == "article" and scores[box]]
        if len(articles) == 1:
            return articles[0]
    return core if scores[core] else outline.main or outline.page


def _weights_of_lines(outline: Outline) -> list[float]:
    """The trust in each line, lessened by its distance from the headline."""
    trust, headline = _trust_in_lines(outline), outline.headline
    if headline is None:
        return trust
    weights = [*(level * _TRUST_BEFORE_HEADLINE for level in trust[:headline]), 0.0]
    distance = 0.0
    for line, level in zip(outline.lines[headline + 1 :], trust[headline + 1 :], strict=True):
        nearness = _HALF_TRUST_DISTANCE / (_HALF_TRUST_DISTANCE + distance)
        if nearness <= _TRUST_FAR_FROM_HEADLINE:
            break
        weights.append(level * nearness)
        distance += line.size * level
    return weights + [level * _TRUST_FAR_FROM_HEADLINE for level in trust[len(weights) :]]


def _trust_in_lines(outline: Outline) -> list[float]:
    main = outline.main
    trust = [1.0 if main is None else _TRUST_IN_NOISE] * len(outline.lines)
    telling = {main, *outline.noise, *outline.teasers}
    for box in filter(telling.__contains__, reversed(outline.boxes)):  # from the outside in
        level = trust[box.start]
        kind = outline.noise.get(box)
        if box is main:
            level = 1.0
        elif kind is Noise.FURNITURE:
            level = 0
        elif kind is Noise.NOTICE:
            level *= _TRUST_IN_NOTICE
        elif kind is Noise.COMMENTS:
            # Every part of a comment tends to be named after it, which must not count again and again.
            level = min(level, _TRUST_IN_NOISE)
        elif (kind and box.tag != "form") or box in outline.teasers:  # some frameworks put every page in a form
            level *= _TRUST_IN_NOISE
        trust[box.start : box.end] = [level] * len(box)
    return trust


def widen(outline: Outline, ancestry: list[Box], replies: set[Box], dropped: list[int]) -> Box:
    """The box of `ancestry`, which runs outward from the core, that holds the whole text and its `replies`."""
    lines = zip(outline.lines, outline.prose, dropped, strict=True)
    clutter = [
        0 if drop or prose else max(line.size, LABEL_SIZE) if line.linked * 2 > line.size else line.size // 2
        for line, prose, drop in lines
    ]
    prose = [0 if drop else size for size, drop in zip(outline.prose, dropped, strict=True)]
    prose_before, clutter_before = [0, *accumulate(prose)], [0, *accumulate(clutter)]

    alike = [box for box in _made_like(outline, ancestry) if prose_before[box.end] > prose_before[box.start]]
    posts = [box for box in replies if prose_before[box.end] > prose_before[box.start]]
    if posts := posts + (alike if len(alike) >= _MIN_POSTS else []):
        start, end = min(box.start for box in posts), max(box.end for box in posts)
        ancestry = [box for box in ancestry if box.start <= start and end <= box.end]

    region = next(box for box in ancestry if box.tag in _CONTAINER_TAGS)
    for box in ancestry[ancestry.index(region) + 1 :]:
        if region is outline.main:
            break
        held = prose_before[region.end] - prose_before[region.start]
        more_prose = prose_before[box.end] - prose_before[box.start] - held
        more_clutter = (clutter_before[box.end] - clutter_before[region.end]) + (
            clutter_before[region.start] - clutter_before[box.start]
        )
        if more_prose - more_clutter > _MIN_GROWTH * held:
            region = box
    return region


def _made_like(outline: Outline, ancestry: list[Box]) -> list[Box]:
    """The boxes that are reached through the same designs as the core, like the posts of a thread."""
    designs = [design_of(box) for box in ancestry]
    while designs and not designs[0][1]:  # without a class, being alike means little
        del designs[0]
    if not designs:
        return []
    designs.reverse()
    depths: dict[Box | None, int] = {None: 0}
    alike = []
    for box in reversed(outline.boxes):
        if box.parent in depths and design_of(box) == designs[depth := depths[box.parent]]:
            if depth + 1 == len(designs):
                alike.append(box)
            else:
                depths[box] = depth + 1
    return alike
