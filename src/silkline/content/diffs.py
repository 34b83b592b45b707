"""What changed between two versions of a text."""

from difflib import unified_diff
from itertools import islice

_MOST_LINES_ALIGNED = 1000  # aligning takes time in the square of this
_LONGEST_DIFF = 20_000


def text_diff(old: str, new: str) -> str:
    """The lines that went, each after `-`, and those that came, after `+`."""
    before, after = old.splitlines(), new.splitlines()
    if max(len(before), len(after)) <= _MOST_LINES_ALIGNED:
        lines = [line for line in islice(unified_diff(before, after, n=0, lineterm=""), 2, None) if line[0] != "@"]
    else:
        kept = set(before).intersection(after)
        lines = [sign + line for sign, some in (("-", before), ("+", after)) for line in some if line not in kept]
    diff = "\n".join(lines)
    return diff if len(diff) <= _LONGEST_DIFF else diff[:_LONGEST_DIFF] + "\n(cut short)"
