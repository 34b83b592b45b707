"""HTTP status codes, grouped by what they mean to a crawler."""

CONTENT = frozenset({200, 203})
REDIRECT = frozenset({301, 302, 303, 307, 308})
TEMPORARY_REDIRECT = REDIRECT - {301, 308}
METHOD_PRESERVING_REDIRECT = frozenset({307, 308})  # these keep the method and the body
OVERLOADED = frozenset({429, 503})
UNAVAILABLE = OVERLOADED | {502, 504}  # these describe the site rather than one URL
FORBIDDEN = frozenset({401, 403})
NOT_FOUND = frozenset({404, 410})
UNAUTHORISED = 401
PROXY_REFUSED = 407


def is_transient(status: int) -> bool:
    """Decide whether the status is transient, so that a retry may soon succeed."""
    return status in (202, 408, 425, 429) or status >= 500


def means_no_robots_file(status: int) -> bool:
    """Decide whether the status means that there is no robots.txt, which under RFC 9309 allows everything."""
    return not (status in CONTENT or is_transient(status) or status == PROXY_REFUSED)
