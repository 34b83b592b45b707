"""The elements of a tree, listed once for all who read it, since each search of a tree visits every node."""

import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

# Half of all elements can be these. Leaving them out in lexbor is far quicker than listing the others.
_NOTABLE = ":not(span:not([hidden], [style]), code, a:not([href]))"
_STANDARD_TAG_IDS = range(256)  # the id of any other tag holds for one document only
_TAGS_BY_ID: dict[int, str] = {}  # `node.tag` makes a new string each time


class Elements:
    """All that may matter, in document order."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self.tree = tree
        self._nodes = tree.css(_NOTABLE)
        self._tags = [_TAGS_BY_ID.get(node.tag_id) or _learn_tag(node) for node in self._nodes]
        self._by_tag = by_tag = defaultdict[str, list[LexborNode]](list)
        for tag, node in zip(self._tags, self._nodes, strict=True):
            by_tag[tag].append(node)

    def tagged(self, *tags: str) -> list[LexborNode]:
        groups = [self._by_tag[tag] for tag in tags if tag in self._by_tag]
        if len(groups) > 1:
            return [node for tag, node in zip(self._tags, self._nodes, strict=True) if tag in tags]
        return groups[0] if groups else []

    def under(self, root: LexborNode) -> Iterator[tuple[str, LexborNode]]:
        """The elements inside `root`, with their tags."""
        places = (after for after, node in enumerate(self._nodes, 1) if node.mem_id == root.mem_id)
        start = next(places, len(self._nodes))  # a late <frameset> puts an empty body out of the tree
        end = bisect_left(self._nodes, True, start, key=lambda node: not _is_inside(node, root))
        return zip(self._tags[start:end], self._nodes[start:end], strict=True)


def count_under(node: LexborNode) -> int:
    """How many of the elements that follow a listed `node` are inside it."""
    first = node.first_child
    is_leaf = first is None or (first.is_text_node and first.next is None)
    return 0 if is_leaf else len(node.css(_NOTABLE)) - 1


def lineage(node: LexborNode | None) -> Iterator[LexborNode]:
    """`node` and the nodes around it, from the inside out."""
    while node is not None:
        yield node
        node = node.parent


def _is_inside(node: LexborNode, root: LexborNode) -> bool:
    goal, ancestor = root.mem_id, node.parent
    while ancestor is not None and ancestor.mem_id != goal:
        ancestor = ancestor.parent
    return ancestor is not None


def _learn_tag(node: LexborNode) -> str:
    tag = node.tag or ""
    if node.tag_id in _STANDARD_TAG_IDS:
        _TAGS_BY_ID[node.tag_id] = tag = sys.intern(tag)
    return tag
