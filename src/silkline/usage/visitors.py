"""Visitors are known by salted hashes alone."""

import re
from hashlib import blake2b

_PRINTED = re.compile(r"v([0-9a-f]{16})")
_NAME_OF_COOKIE = re.compile(r"^[\w.-]+=(?=[^=])")


def salted(salt: str, text: str) -> int:
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8, key=salt.encode()).digest()
    return int.from_bytes(digest, signed=True)


def printed_id(visitor: int) -> str:
    return "v" + visitor.to_bytes(8, signed=True).hex()


def visitor_id(salt: str, text: str) -> int:
    """From a printed id, a cookie with or without its name, or a name in a ratings file."""
    if printed := _PRINTED.fullmatch(text := text.strip()):
        return int.from_bytes(bytes.fromhex(printed[1]), signed=True)
    return salted(salt, _NAME_OF_COOKIE.sub("", text))
