"""Damaging a sample, the same way for the same seed."""

import re
from random import Random

_TOKEN = re.compile(rb"<[^<>]{1,40}>|\w+|\s+|.", re.S)
_NUMBERS = [
    "0",
    "-1",
    "00",
    "99",
    "9999",
    "1e999",
    "nan",
    "inf",
    "9" * 10,
    "9" * 20,
    "9" * 400,
    "9" * 5000,
    "²",
    "٣",
    "１２",
]
_ODD_TEXT = ["İ", "ı", "ſ", "\u212a", "ß", "\u2028", "\x85", "\xa0", "\ufeff", "\u0301", "中", "😀", "\x9b", "\x1b[2J"]
_MARKUP = [*"\0\t\n\r \"'`\\/<>&;:,.=?#%*+-|@!~^$()[]{}", "&#0;", "&#xd800;", "&#27;", "%00", "%ff", "\\ud800", "null"]
_NOT_UTF_8 = [b"\xff", b"\xff\xfe", b"\xed\xa0\x80", b"\xc3"]
_SPECIALS = [*(each.encode() for each in _NUMBERS + _ODD_TEXT + _MARKUP), *_NOT_UTF_8]
_LONGEST = 100_000


def mutated(samples: list[bytes], seed: int) -> bytes:
    """Now and then it has a piece repeated thousands of times, which shows what takes quadratic time."""
    random = Random(seed)
    tokens, donor = (_TOKEN.findall(random.choice(samples)) for _ in range(2))
    for _ in range(random.choice([1, 1, 2, 4, 12])):
        start, taken = random.randint(0, len(tokens)), random.randrange(len(donor))
        piece = random.choice([[], [random.choice(_SPECIALS)], donor[taken : taken + random.randint(1, 8)]])
        tokens[start : start + random.choice([0, 0, 1, 1, 3, 30])] = piece
    if tokens and random.random() < 0.03:
        start = random.randrange(len(tokens))
        piece = b"".join(tokens[start : start + random.randint(1, 4)])
        tokens[start] = piece * (_LONGEST // max(len(piece), 3)) + random.choice([b"", *_SPECIALS[-45:]])
    return b"".join(tokens)
