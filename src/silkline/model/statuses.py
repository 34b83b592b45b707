"""What HTTP statuses mean to a crawler."""

CONTENT = frozenset({200, 203})
REDIRECT = frozenset({301, 302, 303, 307, 308})
TEMPORARY_REDIRECT = REDIRECT - {301, 308}
REDIRECT_OF_THE_SAME_REQUEST = frozenset({307, 308})
OVERLOADED = frozenset({429, 503})
UNAVAILABLE = OVERLOADED | {502, 504}  # said of the site, more than of one URL
FORBIDDEN = frozenset({401, 403})
NOT_FOUND = frozenset({404, 410})
UNAUTHORISED = 401
PROXY_REFUSED = 407


def may_pass(status: int) -> bool:
    """Whether the same request may soon get another answer."""
    return status in (202, 408, 425, 429) or status >= 500


def means_no_robots_file(status: int) -> bool:
    """By RFC 9309 that allows everything."""
    return not (status in CONTENT or may_pass(status) or status == PROXY_REFUSED)
