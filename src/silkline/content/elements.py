"""An index of a tree's elements by tag, built once because every CSS query visits every node."""

import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

# The excluded elements can be half of a page. Filtering them in lexbor is much faster than listing the wanted tags.
_INDEXED = ":not(span:not([hidden], [style]), code, a:not([href]))"
_STANDARD_TAG_IDS = range(256)  # ids of other tags are valid only within one document
_TAGS_BY_ID: dict[int, str] = {}  # `node.tag` makes a new string each time


class ElementIndex:
    """The elements of a tree that extractors may need, in document order."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self.tree = tree
        self._nodes = tree.css(_INDEXED)
        self._tags = [_TAGS_BY_ID.get(node.tag_id) or _cache_tag(node) for node in self._nodes]
        self._by_tag = by_tag = defaultdict[str, list[LexborNode]](list)
        for tag, node in zip(self._tags, self._nodes, strict=True):
            by_tag[tag].append(node)

    def with_tag(self, *tags: str) -> list[LexborNode]:
        """Return the elements that have any of these tags, in document order."""
        groups = [self._by_tag[tag] for tag in tags if tag in self._by_tag]
        if len(groups) > 1:
            return [node for tag, node in zip(self._tags, self._nodes, strict=True) if tag in tags]
        return groups[0] if groups else []

    def descendants(self, root: LexborNode) -> Iterator[tuple[str, LexborNode]]:
        """Yield the tag and node of each indexed element inside `root`."""
        positions = (after for after, node in enumerate(self._nodes, 1) if node.mem_id == root.mem_id)
        start = next(positions, len(self._nodes))  # a late <frameset> detaches an empty body from the tree
        end = bisect_left(self._nodes, True, start, key=lambda node: not _is_inside(node, root))
        return zip(self._tags[start:end], self._nodes[start:end], strict=True)


def count_descendants(node: LexborNode) -> int:
    """Return the number of indexed elements inside `node`, which must be indexed itself."""
    first = node.first_child
    is_leaf = first is None or (first.is_text_node and first.next is None)
    return 0 if is_leaf else len(node.css(_INDEXED)) - 1


def self_and_ancestors(node: LexborNode | None) -> Iterator[LexborNode]:
    """Yield `node` and its ancestors, innermost first."""
    while node is not None:
        yield node
        node = node.parent


def _is_inside(node: LexborNode, root: LexborNode) -> bool:
    root_id, ancestor = root.mem_id, node.parent
    while ancestor is not None and ancestor.mem_id != root_id:
        ancestor = ancestor.parent
    return ancestor is not None


def _cache_tag(node: LexborNode) -> str:
    tag = node.tag or ""
    if node.tag_id in _STANDARD_TAG_IDS:
        _TAGS_BY_ID[node.tag_id] = tag = sys.intern(tag)
    return tag
