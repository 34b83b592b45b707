"""Location of the box that contains a page's main text: find the densest box (the core), then widen it."""

from itertools import accumulate

from silkline.content.flatten import Box
from silkline.content.noise import Noise
from silkline.content.outline import MAX_LABEL_SIZE, Outline, template_key

_NOISE_WEIGHT = 0.2  # low but not zero, since a class name can mislead
_NOTICE_WEIGHT = 0.01
_WEIGHT_BEFORE_HEADLINE = 0.5
_WEIGHT_FAR_FROM_HEADLINE = 0.25
_NON_PROSE_WEIGHT = 0.05  # so that a long list of links outweighs a short legal notice
_HALF_WEIGHT_DISTANCE = 4000  # bytes of text after the headline
_PARENT_SHARE = 0.6  # below 1, or the whole page would always win
_MIN_GROWTH = 0.25  # prose that a wider box must add, net of clutter, as a share of the region's prose
_MIN_POSTS = 3
# A paragraph, list or table is only ever part of the main text, so the region must be one of these.
_CONTAINER_TAGS = frozenset({"body", "main", "article", "section", "div", "td", "form", "center"})


def find_core(outline: Outline) -> Box:
    """Return the box with the most prose in or just below it."""
    scores = dict.fromkeys(outline.boxes, 0.0)
    for line, prose, weight in zip(outline.lines, outline.prose, _line_weights(outline), strict=True):
        scores[line.box] += (prose or line.size * _NON_PROSE_WEIGHT) * weight
    for box, score in scores.items():
        if score and (parent := box.parent) is not None:
            length = box.end - box.start
            passes_full_score = length == 1 or length == parent.end - parent.start  # a paragraph, or a mere wrapper
            scores[parent] += score if passes_full_score else score * _PARENT_SHARE
    core = max(scores, key=scores.__getitem__)
    if not any(outline.prose[core.start : core.end]):
        # Accept a core without prose only if the page has no single <article> to use instead.
        articles = [box for box in outline.boxes if box.tag == "article" and scores[box]]
        if len(articles) == 1:
            return articles[0]
    return core if scores[core] else outline.main or outline.page


def _line_weights(outline: Outline) -> list[float]:
    """Return each line's weight: its base weight, reduced by its distance from the headline."""
    base, headline = _base_weights(outline), outline.headline
    if headline is None:
        return base
    weights = [*(factor * _WEIGHT_BEFORE_HEADLINE for factor in base[:headline]), 0.0]
    distance = 0.0
    for line, factor in zip(outline.lines[headline + 1 :], base[headline + 1 :], strict=True):
        nearness = _HALF_WEIGHT_DISTANCE / (_HALF_WEIGHT_DISTANCE + distance)
        if nearness <= _WEIGHT_FAR_FROM_HEADLINE:
            break
        weights.append(factor * nearness)
        distance += line.size * factor
    return weights + [factor * _WEIGHT_FAR_FROM_HEADLINE for factor in base[len(weights) :]]


def _base_weights(outline: Outline) -> list[float]:
    """Return each line's weight according to the main element, noise and teasers around it."""
    main = outline.main
    base = [1.0 if main is None else _NOISE_WEIGHT] * len(outline.lines)
    landmarks = {main, *outline.noise, *outline.teasers}
    for box in filter(landmarks.__contains__, reversed(outline.boxes)):  # from the outside in
        factor = base[box.start]
        kind = outline.noise.get(box)
        if box is main:
            factor = 1.0
        elif kind is Noise.STRUCTURAL:
            factor = 0
        elif kind is Noise.NOTICE:
            factor *= _NOTICE_WEIGHT
        elif kind is Noise.COMMENTS:
            # Nested parts of a comment often have "comment" in their names; apply the penalty once.
            factor = min(factor, _NOISE_WEIGHT)
        elif (kind and box.tag != "form") or box in outline.teasers:  # some frameworks put every page in a form
            factor *= _NOISE_WEIGHT
        base[box.start : box.end] = [factor] * len(box)
    return base


def widen(outline: Outline, ancestry: list[Box], replies: set[Box], dropped: list[int]) -> Box:
    """Return the box in `ancestry` (the core and its ancestors) that contains the whole text and its `replies`."""
    lines = zip(outline.lines, outline.prose, dropped, strict=True)
    clutter = [
        0 if drop or prose else max(line.size, MAX_LABEL_SIZE) if line.linked * 2 > line.size else line.size // 2
        for line, prose, drop in lines
    ]
    prose = [0 if drop else size for size, drop in zip(outline.prose, dropped, strict=True)]
    prose_before, clutter_before = [0, *accumulate(prose)], [0, *accumulate(clutter)]

    similar = [box for box in _boxes_like_core(outline, ancestry) if prose_before[box.end] > prose_before[box.start]]
    posts = [box for box in replies if prose_before[box.end] > prose_before[box.start]]
    if posts := posts + (similar if len(similar) >= _MIN_POSTS else []):
        start, end = min(box.start for box in posts), max(box.end for box in posts)
        ancestry = [box for box in ancestry if box.start <= start and end <= box.end]

    region = next(box for box in ancestry if box.tag in _CONTAINER_TAGS)
    for box in ancestry[ancestry.index(region) + 1 :]:
        if region is outline.main:
            break
        region_prose = prose_before[region.end] - prose_before[region.start]
        more_prose = prose_before[box.end] - prose_before[box.start] - region_prose
        more_clutter = (clutter_before[box.end] - clutter_before[region.end]) + (
            clutter_before[region.start] - clutter_before[box.start]
        )
        if more_prose - more_clutter > _MIN_GROWTH * region_prose:
            region = box
    return region


def _boxes_like_core(outline: Outline, ancestry: list[Box]) -> list[Box]:
    """Return the boxes with the same path of template keys as the core, such as the posts of a thread."""
    keys = [template_key(box) for box in ancestry]
    while keys and not keys[0][1]:  # a matching tag without a class is weak evidence
        del keys[0]
    if not keys:
        return []
    keys.reverse()
    depths: dict[Box | None, int] = {None: 0}
    similar = []
    for box in reversed(outline.boxes):
        if box.parent in depths and template_key(box) == keys[depth := depths[box.parent]]:
            if depth + 1 == len(keys):
                similar.append(box)
            else:
                depths[box] = depth + 1
    return similar
